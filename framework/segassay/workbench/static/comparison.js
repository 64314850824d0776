// One item of a campaign: its truth, and every method's prediction beside it.
import { link, stepper } from "./address.js";
import { isCancelled, latest } from "./api.js";
import { annotatorChoice, button, fill, h, legend, number, pageToggles, select, shortcuts } from "./dom.js";
import { campaignTrail, scoreName } from "./ranking.js";
import { Stage } from "./stage.js";
import { Timeline } from "./timeline.js";

const VIEWS = { boundaries: "Boundaries", mean: "Mean colour", labels: "Labels", errors: "Errors", overlay: "Overlay" };
const CHANGED = "A mask has changed since it was scored. Run the same command again, and reload.";
const NO_PHOTOGRAPH =
  "These results name no image. To see one behind the masks, give it with --images or in the data set.";

export async function comparison(page) {
  const state = page.declare({ path: "", dataset: "", method: "", metric: "", class: undefined, item: "" });
  page.declare({ annotator: 0, frame: null, axis: null });
  const { path, dataset, method, metric, item } = state;
  const source = { path, dataset, method, metric, class: state.class };
  const facts = await page.get("campaign/item", { ...source, item });
  const axis = facts.axes.find((each) => each.axis === state.axis) ?? facts.axes[0];
  const hasTruth = facts.annotators > 0 || facts.truths.length > 0;
  const isLarge = axis?.name === "place";
  const unit = isLarge ? "place" : axis?.axis === null ? "frame" : "slice";
  page.declare({ view: isLarge ? "errors" : facts.partition ? "boundaries" : "overlay" });
  const annotator = () => Math.max(Math.min(state.annotator, facts.annotators - 1), 0);
  const asked = () => ({ ...source, item, clicked: method, annotator: annotator(), axis: axis?.axis });

  // A method that failed has no worst frame, and its pane says why.
  const goToWorst = async () => {
    const { frame } = await page.get("campaign/worst", asked()).catch(() => ({}));
    page.set({ frame: frame ?? axis.numbers[axis.numbers.length >> 1] });
  };
  if (axis && state.frame === null) await goToWorst();
  const timeline = axis && new Timeline(page, { numbers: axis.numbers, unit });
  if (isLarge) timeline.note.textContent = "The overview, then the worst places";

  const methods = facts.methods.toSorted((one, other) => (other.name === method) - (one.name === method));
  const stage = new Stage([hasTruth ? "Truth" : "Image", ...methods.map(({ name }) => name)], page);
  const correct = (mask) =>
    mask && !isLarge && link("Correct", "annotate", { campaign: path, dataset, method, metric, item, mask });
  const caption = (index, made = {}) => {
    const place = made.caption ?? (timeline && `${unit} ${timeline.number}`);
    if (!index) return place ?? correct(facts.truths[annotator()]);
    const { result, value, file } = methods[index - 1];
    const own = !isLarge && place && made.bitmap && `${place}: ${made.value == null ? "no score" : number(made.value)}`;
    const level = made.level != null && `level ${Number(made.level.toPrecision(3))}`;
    return [[`${result} ${number(value)}`, own, level].filter(Boolean).join(" · "), correct(file)];
  };
  stage.panes.forEach((pane, index) => {
    fill(pane.note, caption(index));
    pane.element.classList.toggle("chosen", methods[index - 1]?.name === method);
    if (axis?.sides) pane.overlay = (context, scale) => markSides(context, scale, pane.bitmap, axis.sides);
  });

  const [key, problem] = [h("div.legend.row.quiet"), h("p.bad")];
  page.follow(["view", "annotator", "frame"], async (request, { view }) => {
    const shown = { ...asked(), view, frame: timeline?.number };
    const pictures = [];
    for (const [index, pane] of stage.panes.entries()) {
      try {
        const made = await request.get("campaign/panel", { ...shown, method: methods[index - 1]?.name });
        pane.show(made.bitmap);
        fill(pane.note, caption(index, made));
        pictures.push({ ...made, isErrorMap: ["errors", "kinds"].includes(view) && index > 0 });
      } catch (error) {
        if (isCancelled(error)) return;
        pane.fail(error);
        fill(pane.note, caption(index));
      }
    }
    fill(key, legends(pictures));
    fill(problem, pictures.find((made) => made.problem)?.problem);
    if (stage.pointer) stage.onpoint(stage.pointer);
  });

  const readout = h("div.readout.quiet", { role: "status" });
  stage.onpoint = latest(page.signal, async (request, pixel) => {
    if (!pixel) return fill(readout);
    const having = (selector) => stage.panes.find(({ canvas }) => canvas.matches(selector));
    const index = stage.panes.indexOf(having(":hover") ?? having(":focus"));
    const at = { method: methods[index - 1]?.name, frame: timeline?.number, x: pixel[0], y: pixel[1] };
    const { view } = state;
    const { found = {} } = await request.get("campaign/point", { ...asked(), ...at, view }).catch(() => ({}));
    const parts = Object.entries(found).map(([side, text]) => `${side}: ${text}`);
    if (!request.outdated()) fill(readout, parts.join(" · "));
  });

  const offered = facts.has_kinds ? { ...VIEWS, kinds: "Kinds" } : { ...VIEWS };
  if (!hasTruth) delete offered.errors;
  const views = pageToggles(page, "view", "View", offered);
  const steps = stepper(facts, (other) => page.link({ item: other, frame: null }));
  const moves = timeline ? { ...timeline.keys, w: goToWorst } : { ArrowLeft: steps.back, ArrowRight: steps.on };
  shortcuts(page.signal, { ...stage.keys, ...moves, ...views.keys, p: steps.back, n: steps.on });
  const tools = [
    views,
    annotatorChoice(facts.annotators, annotator(), (chosen) => page.set({ annotator: chosen })),
    choices(page, facts, axis),
    isLarge && button("Overview", goToWorst, { title: "The whole item, with its worst places numbered (W)" }),
    timeline && !isLarge && button(`Worst ${unit}`, goToWorst, { title: `The ${unit} that cost this score most (W)` }),
    stage.controls,
  ];
  const element = h(
    "div.work",
    {},
    h("div.row", {}, tools),
    facts.changed && h("p.bad", {}, CHANGED),
    !facts.photograph && !isLarge && h("p.quiet", {}, NO_PHOTOGRAPH),
    problem,
    stage.element,
    readout,
    key,
    timeline?.element,
  );
  const trail = [campaignTrail(path), link(scoreName(source, facts), "items", source), h("span", {}, item)];
  return { element, trail, actions: steps.element };
}

/** The lists of classes and of a volume's axes. Each choice opens at its own worst slice. */
function choices(page, facts, axis) {
  const open = (changes) => (location.hash = page.link({ ...changes, frame: null }));
  const classes = facts.classes.map(({ key, name, value }) => [key, `${name}: ${number(value)}`]);
  if (facts.class_name && !classes.some(([key]) => key === page.state.class))
    classes.push([page.state.class, facts.class_name]);
  const axes = facts.axes.map((each) => [each.axis, each.name]);
  return [
    classes.length > 0 &&
      select("Class", [[null, "All classes"], ...classes], page.state.class ?? null, (key) => open({ class: key })),
    axes.length > 1 && select("Axis", axes, axis.axis, (chosen) => open({ axis: chosen })),
  ];
}

/** The colours of the classes in all pictures, and then those of the error maps. */
function legends(pictures) {
  const merged = (some) => Object.assign({}, ...some.map((made) => made.legend));
  const groups = {
    "Classes:": legend(merged(pictures.filter((made) => !made.isErrorMap))),
    "Errors:": legend(merged(pictures.filter((made) => made.isErrorMap))),
  };
  const remarks = [...new Set(pictures.map((made) => made.remark))].filter(Boolean);
  return [
    Object.entries(groups).map(([title, entries]) => entries.length > 0 && [h("strong", {}, title), entries]),
    remarks.map((remark) => h("span", {}, remark)),
  ];
}

/** Write the patient's sides at the left, right, top and bottom of a slice. */
function markSides(context, scale, { width, height }, sides) {
  const margin = 10 / scale;
  const places = [
    [margin, height / 2],
    [width - margin, height / 2],
    [width / 2, margin],
    [width / 2, height - margin],
  ];
  Object.assign(context, { textAlign: "center", textBaseline: "middle", fillStyle: "#fff", strokeStyle: "#000" });
  Object.assign(context, { font: "bold 13px system-ui", lineWidth: 3, lineJoin: "round" });
  places.forEach((place, index) => {
    context.save();
    context.translate(...place);
    context.scale(1 / scale, 1 / scale);
    context.strokeText(sides[index], 0, 0);
    context.fillText(sides[index], 0, 0);
    context.restore();
  });
}
