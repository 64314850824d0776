// The metrics of the result on screen, against each annotator.
import { debounced, latest, post } from "./api.js";
import { directed, fill, h, number, select } from "./dom.js";

const TASKS = ["partition", "binary", "semantic", "instance"];

/** Edits `state.task`, `state.ignore` and `state.annotator`. `recipe` gives null while there is no result. */
export function scoreTable(state, recipe, change) {
  const set = (key) => (value) => ((state[key] = value), change());
  const ignore = h("input", { type: "number", value: state.ignore, placeholder: "none" });
  ignore.onchange = () => set("ignore")(ignore.value === "" ? null : Math.round(ignore.value));
  const annotator = h("span");
  const task = h("label.row", {}, "Task", select("Task", TASKS, state.task, set("task")));
  const head = h("div.row", { hidden: true }, h("h2", {}, "Against the truth"), h("span.push"), annotator, task);
  head.append(h("label.row", {}, "Void label", ignore));
  const element = h("div.scores.card", { hidden: true }, head, h("p"));
  let shown = 0;
  const body = (child) => element.lastChild.replaceWith(child);
  const load = latest(async () => {
    const asked = recipe();
    if (!asked) return;
    try {
      const { annotators, metrics } = await post("scores", asked);
      head.hidden = !annotators;
      if (annotators !== shown) fill(annotator, annotatorChoice(annotators, state.annotator, set("annotator")));
      shown = annotators;
      body(
        annotators
          ? table(annotators, metrics)
          : h("p.quiet", {}, "No truth to score against. Give --truth, or draw one under Annotate."),
      );
    } catch (error) {
      head.hidden = false;
      body(h("p.bad", {}, error.message));
    }
    element.hidden = false;
  });
  // Scoring waits for a pause, since it shares a worker with the segmenter.
  const soon = debounced(120, load);
  return { element, refresh: () => ((element.lastChild.style.opacity = 0.5), soon()) };
}

export function annotatorChoice(annotators, chosen, change) {
  const options = Array.from({ length: annotators }, (_, index) => [index, `Annotator ${index + 1}`]);
  return annotators > 1 && select("Annotator", options, chosen, change);
}

function table(annotators, metrics) {
  const each = Array.from({ length: annotators }, (_, index) => `Annotator ${index + 1}`);
  const titles = annotators > 1 ? ["All", ...each] : ["Truth"];
  const line = (title, at) =>
    h(
      "tr",
      {},
      h("th", {}, title),
      metrics.map(({ values }) => h("td", {}, number(values[at]))),
    );
  const names = metrics.map((metric) => h("th", {}, directed(metric).replace(".", "\n.")));
  const head = h("thead", {}, h("tr", {}, h("th"), names));
  return h("table", { ariaLabel: "Scores" }, head, h("tbody", {}, titles.map(line)));
}
