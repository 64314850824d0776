// One item of a campaign: its truth, and every method's prediction beside it.
import { address, link, remember, stepper } from "./address.js";
import { get, latest } from "./api.js";
import { count, fill, h, legend, number, shortcuts, toggles } from "./dom.js";
import { campaignTrail } from "./ranking.js";
import { annotatorChoice } from "./scores.js";
import { Stage } from "./stage.js";
import { Timeline } from "./timeline.js";

const VIEWS = { boundaries: "Boundaries", mean: "Mean colour", labels: "Labels", errors: "Errors" };

export async function comparison({ path = "", dataset = "", method, metric, item, ...rest }, signal) {
  const place = { path, dataset, method, metric };
  const facts = await get("campaign/item", { ...place, item });
  const state = { view: rest.view ?? "boundaries", annotator: rest.annotator ?? 0 };
  const methods = facts.methods.toSorted((one, other) => (other.name === method) - (one.name === method));
  const stage = new Stage(["Truth", ...methods.map(({ name }) => name)], signal);
  const scored = { campaign: path, dataset, method, metric, item };
  const correct = (mask) => mask && link("Correct", "annotate", { ...scored, mask });
  methods.forEach(({ name, value, file }, index) => {
    fill(stage.panes[index + 1].note, `${metric} ${number(value)}`, correct(file));
    stage.panes[index + 1].element.classList.toggle("chosen", name === method);
  });
  const [annotators, key] = [h("span"), h("span.row.quiet")];
  // A method that failed has no worst frame, and its pane says why.
  const worst = () => get("campaign/worst", { ...place, item }).catch(() => ({}));
  const first = facts.frames && (rest.frame ?? Math.max(facts.frames.indexOf((await worst()).frame), 0));
  const unit = facts.volume ? "slice" : "frame";
  const timeline = facts.frames && new Timeline(Number(first), signal, () => show());
  timeline?.describe({ count: facts.frames.length, cuts: [] }, count(facts.frames.length, unit));

  const show = latest(async () => {
    remember(signal, "comparison", { ...place, item, ...state, frame: timeline?.frame });
    const asked = { ...place, item, ...state, frame: facts.frames?.[timeline.frame] };
    fill(key);
    const truth = facts.truths[Math.min(state.annotator, facts.truths.length - 1)];
    fill(stage.panes[0].note, timeline ? `${unit} ${asked.frame}` : correct(truth));
    for (const [index, pane] of stage.panes.entries()) {
      if (signal.aborted) return;
      try {
        const made = await get("campaign/panel", { ...asked, method: methods[index - 1]?.name });
        pane.show(made.bitmap);
        if (made.legend) fill(key, legend(made.legend));
        if (!annotators.firstChild)
          fill(annotators, annotatorChoice(made.annotators, state.annotator, set("annotator")));
      } catch (error) {
        pane.fail(error);
      }
    }
  });
  const set = (name) => (value) => ((state[name] = value), show());
  const views = toggles("View", VIEWS, state.view, (view) => (set("view")(view), relink()));
  const steps = stepper(facts, (other) => address("comparison", { ...place, item: other, view: state.view }));
  const relink = () => {
    for (const anchor of steps.element.querySelectorAll("a[href]"))
      anchor.hash = anchor.hash.replace(/&view=\w+$/, `&view=${state.view}`);
  };
  const viewKeys = Object.keys(VIEWS).map((view, index) => [index + 1, () => views.choose(view)]);
  const moves = timeline?.keys ?? { ArrowLeft: steps.back, ArrowRight: steps.on };
  shortcuts(signal, { ...stage.keys, ...moves, ...Object.fromEntries(viewKeys), p: steps.back, n: steps.on });
  show();

  const element = h(
    "div.work",
    {},
    h("div.row", {}, views, annotators, key, stage.controls),
    facts.changed && h("p.bad", {}, "A mask has changed since it was scored. Run the same command again, and reload."),
    !facts.photograph && h("p.quiet", {}, "To see the photographs and correct these masks, score with --images."),
    stage.element,
    timeline?.element,
  );
  const trail = [campaignTrail(path), link(`${method}: ${metric}`, "items", place), h("span", {}, item)];
  return { element, trail, actions: steps.element };
}
