// One item of a campaign: its truth, and every method's prediction beside it.
import { link, stepper } from "./address.js";
import { annotatorChoice, fill, h, legend, number, pageToggles, shortcuts } from "./dom.js";
import { campaignTrail } from "./ranking.js";
import { Stage } from "./stage.js";
import { Timeline } from "./timeline.js";

const VIEWS = { boundaries: "Boundaries", mean: "Mean colour", labels: "Labels", errors: "Errors" };

export async function comparison(page) {
  page.declare({ path: "", dataset: "", method: "", metric: "", item: "" });
  const state = page.declare({ view: "boundaries", annotator: 0, frame: null });
  const { path, dataset, method, metric, item } = state;
  const source = { path, dataset, method, metric };
  const facts = await page.get("campaign/item", { ...source, item });
  const methods = facts.methods.toSorted((one, other) => (other.name === method) - (one.name === method));
  const stage = new Stage(["Truth", ...methods.map(({ name }) => name)], page);
  const scored = { campaign: path, dataset, method, metric, item };
  const correct = (mask) => mask && link("Correct", "annotate", { ...scored, mask });
  methods.forEach(({ name, value, file }, index) => {
    fill(stage.panes[index + 1].note, `${metric} ${number(value)}`, correct(file));
    stage.panes[index + 1].element.classList.toggle("chosen", name === method);
  });
  const [annotators, key] = [h("span"), h("span.row.quiet")];
  // A method that failed has no worst frame, and its pane says why.
  const worst = () => page.get("campaign/worst", { ...source, item }).catch(() => ({}));
  if (facts.frames && state.frame === null) page.set({ frame: (await worst()).frame ?? null });
  const unit = facts.volume ? "slice" : "frame";
  const timeline = facts.frames && new Timeline(page, { numbers: facts.frames, unit });

  page.follow(["view", "annotator", "frame"], async (request, { view, annotator }) => {
    const asked = { ...source, item, view, annotator, frame: timeline?.number };
    fill(key);
    const truth = facts.truths[Math.min(annotator, facts.truths.length - 1)];
    fill(stage.panes[0].note, timeline ? `${unit} ${asked.frame}` : correct(truth));
    for (const [index, pane] of stage.panes.entries()) {
      try {
        const made = await request.get("campaign/panel", { ...asked, method: methods[index - 1]?.name });
        pane.show(made.bitmap);
        if (made.legend) fill(key, legend(made.legend));
        if (!annotators.firstChild)
          fill(annotators, annotatorChoice(made.annotators, annotator, (annotator) => page.set({ annotator })));
      } catch (error) {
        pane.fail(error);
      }
    }
  });
  const views = pageToggles(page, "view", "View", VIEWS);
  const steps = stepper(facts, (other) => page.link({ item: other, frame: null }));
  const moves = timeline?.keys ?? { ArrowLeft: steps.back, ArrowRight: steps.on };
  shortcuts(page.signal, { ...stage.keys, ...moves, ...views.keys, p: steps.back, n: steps.on });

  const element = h(
    "div.work",
    {},
    h("div.row", {}, views, annotators, key, stage.controls),
    facts.changed && h("p.bad", {}, "A mask has changed since it was scored. Run the same command again, and reload."),
    !facts.photograph && h("p.quiet", {}, "To see the photographs and correct these masks, score with --images."),
    stage.element,
    timeline?.element,
  );
  const trail = [campaignTrail(path), link(`${method}: ${metric}`, "items", source), h("span", {}, item)];
  return { element, trail, actions: steps.element };
}
