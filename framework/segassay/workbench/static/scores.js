// The metrics of the result on screen, against each annotator.
import { isCancelled, latest } from "./api.js";
import { annotatorChoice, directed, fill, h, number, select } from "./dom.js";

const TASKS = ["partition", "binary", "semantic", "instance"];

/** Edits the page's `task`, `ignore` and `annotator`. Call `clear` when the result is outdated, and `load` after. */
export function scoreTable(page, recipe) {
  const { state } = page;
  const ignore = h("input", { type: "number", value: state.ignore, placeholder: "none" });
  ignore.onchange = () => page.set({ ignore: ignore.value === "" ? null : Math.round(ignore.value) });
  const task = select("Task", TASKS, state.task, (task) => page.set({ task }));
  const annotator = h("span");
  const controls = [annotator, h("label.row", {}, "Task", task), h("label.row", {}, "Void label", ignore)];
  const head = h("div.row", { hidden: true }, h("h2", {}, "Against the truth"), h("span.push"), controls);
  const element = h("div.scores.card", { hidden: true }, head, h("p"));
  let offered = 0;
  let version = 0;

  function show(child) {
    element.lastChild.replaceWith(child);
    element.hidden = false;
  }

  function offerAnnotators(count) {
    head.hidden = !count;
    if (count === offered) return;
    offered = count;
    fill(
      annotator,
      annotatorChoice(count, state.annotator, (annotator) => page.set({ annotator })),
    );
  }

  const ask = latest(page.signal, async (request, asked) => {
    await request.pause(120); // Scoring shares a worker with the segmenter, so it waits for a pause.
    if (asked !== version) return;
    try {
      const { annotators, metrics } = await request.post("scores", recipe());
      if (asked !== version) return;
      offerAnnotators(annotators);
      const advice = "No truth to score against. Give --truth, or draw one under Annotate.";
      show(annotators ? table(annotators, metrics) : h("p.quiet", {}, advice));
    } catch (error) {
      if (isCancelled(error) || asked !== version) return;
      head.hidden = false;
      show(h("p.bad", {}, error.message));
    }
  });

  /** The table keeps its size, so that the pictures above it do not jump. */
  function clear() {
    version++;
    for (const cell of element.querySelectorAll("td, p.bad")) cell.textContent = "…";
    if (ask.finished()) ask(null); // This cancels the request for the old scores.
  }

  return { element, clear, load: () => ask(version) };
}

function table(annotators, metrics) {
  const each = Array.from({ length: annotators }, (_, index) => `Annotator ${index + 1}`);
  const titles = annotators > 1 ? ["All", ...each] : ["Truth"];
  const cells = (at) => metrics.map(({ values }) => h("td", {}, number(values[at])));
  const line = (title, at) => h("tr", {}, h("th", {}, title), cells(at));
  const names = metrics.map((metric) => h("th", {}, directed(metric).replace(".", "\n.")));
  const head = h("thead", {}, h("tr", {}, h("th"), names));
  return h("table", { ariaLabel: "Scores" }, head, h("tbody", {}, titles.map(line)));
}
