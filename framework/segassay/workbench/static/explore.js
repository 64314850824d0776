// The source beside its segmentation, which follows the parameters.
import { address, modes, remember, stepper, trail } from "./address.js";
import { debounced, get, latest, post } from "./api.js";
import { count, fill, h, legend, section, shortcuts, toggles } from "./dom.js";
import { segmenterForm } from "./form.js";
import { reel } from "./reel.js";
import { savePanel } from "./saving.js";
import { scoreTable } from "./scores.js";
import { prefer, session } from "./session.js";
import { Stage } from "./stage.js";
import { Timeline } from "./timeline.js";

const VIEWS = {
  boundaries: "Boundaries",
  mean: "Mean colour",
  labels: "Labels",
  region: "One region",
  errors: "Errors",
};
const USUAL = { segmenter: "srm", parameters: {}, level: null, view: "boundaries", task: "partition", ignore: null };

export async function explore({ item, frame = 0, settings }, signal) {
  const facts = await get("item", { item });
  const segmenters = session.segmenters.filter((each) => !each.interactive);
  const known = (choice) => segmenters.some(({ name }) => name === choice?.segmenter) && choice;
  const chosen = settings ? JSON.parse(settings) : known(session.preferences.explore);
  const state = { ...structuredClone({ ...USUAL, label: 0, annotator: 0, ...chosen }), saved: false };
  const stage = new Stage(["Source", "Segmentation"], signal);
  const [source, result] = stage.panes;
  const timeline = facts.video ? new Timeline(Number(frame), signal, seek).load(item) : null;
  const place = () => ({ item, frame: timeline?.frame });
  const recipe = () => ({ ...state, ...place() });
  const shownRecipe = () => (result.element.dataset.state === "ready" && !signal.aborted ? recipe() : null);
  const scores = scoreTable(state, shownRecipe, change);
  const [readout, key] = [h("span"), h("span.row.push")];
  const level = levelSlider((value) => ((state.level = value), change()));

  const frames = () => timeline?.facts?.count ?? 0;
  const pictureOf = reel((frame) => get("picture", { item, frame }), frames, signal);
  const showSource = latest(async () => {
    const asked = place();
    try {
      const { bitmap } = await pictureOf(asked.frame);
      source.note.textContent = `${timeline ? `frame ${asked.frame} · ` : ""}${bitmap.width} × ${bitmap.height}`;
      source.show(bitmap);
    } catch (error) {
      source.fail(error, () => showSource());
    }
  });

  const showResult = latest(async () => {
    if (signal.aborted) return;
    const asked = recipe();
    result.busy(`Running ${state.segmenter}…`, () => post("stop"));
    try {
      const made = await post("result", { ...asked, view: viewSpec(state) });
      const time = made.seconds == null ? "saved" : `${Math.round(made.seconds * 1000).toLocaleString("en")} ms`;
      const which = timeline ? `frame ${asked.frame} · ` : "";
      result.note.textContent = `${which}${count(made.regions, "region")} · ${time}`;
      result.show(made.bitmap);
      result.element.dataset.seconds = made.seconds;
      fill(key, legend(made.legend));
      if (showResult.outdated()) return;
      if (!state.saved && !made.own_level) state.level = made.level ?? null;
      level.show(made.level);
    } catch (error) {
      result.note.textContent = "";
      result.fail(error, () => showResult());
    }
    scores.refresh();
  });

  // While frames fly past, segmenting them would only take the processor from the decoder.
  const changeAtRest = debounced(90, change);
  function seek() {
    showSource();
    if (state.saved) return change();
    result.busy("Waiting for a pause…");
    changeAtRest();
  }

  function change({ fresh } = {}) {
    if (signal.aborted) return;
    if (fresh) state.level = null;
    prefer({ explore: { ...state, view: state.view === "region" ? USUAL.view : state.view } });
    remember(signal, "explore", { ...place(), settings: JSON.stringify(state) });
    showResult();
  }

  const regionAt = ([x, y]) => shownRecipe() && post("region", { ...recipe(), x, y }).catch(() => null);
  const hint = "Scroll to zoom, drag to pan, click a region to isolate it.";
  stage.onpoint = latest(async (pixel) => {
    const region = pixel && (await regionAt(pixel));
    readout.textContent = region ? describe(pixel, region) : hint;
  });
  stage.onpoint(null);
  const views = toggles("View", VIEWS, state.view, (view) => ((state.view = view), change()));
  stage.onpick = async (pixel) => {
    const region = await regionAt(pixel);
    if (!region) return;
    const again = state.view === "region" && state.label === region.label;
    state.label = region.label;
    views.choose(again ? USUAL.view : "region");
  };

  const saving = savePanel(recipe, timeline, signal);
  const steps = stepper(facts, (other) => address("explore", { item: other }));
  const viewKeys = Object.keys(VIEWS).map((view, index) => [index + 1, () => views.choose(view)]);
  const moves = timeline?.keys ?? { ArrowLeft: steps.back, ArrowRight: steps.on };
  shortcuts(signal, {
    ...stage.keys,
    ...saving.keys,
    ...moves,
    ...Object.fromEntries(viewKeys),
    p: steps.back,
    n: steps.on,
  });
  const saved = h("input", { type: "checkbox", onchange: () => ((state.saved = saved.checked), change()) });
  showSource();
  change();

  const form = section("Segmenter", segmenterForm(segmenters, state, change), level.element);
  const tools = h("div.row", {}, views, timeline && h("label.row", {}, saved, "Show saved frames"), stage.controls);
  const below = [h("div.readout.row.quiet", {}, readout, key), timeline?.element, scores.element];
  const element = h(
    "div.desk",
    {},
    h("aside", {}, form, saving.element),
    h("div.work", {}, tools, stage.element, below),
  );
  return { element, trail: trail(item), actions: [steps.element, modes("explore", place)] };
}

function viewSpec({ view, label, task, ignore }) {
  if (view === "region") return `region:label=${label}`;
  return view === "errors"
    ? `errors:task=${task === "instance" ? "partition" : task},ignore=${ignore ?? "none"}`
    : view;
}

function describe([x, y], { label, area, match }) {
  const best = match ? ` · best match: true region ${match.label}, IoU ${match.iou.toFixed(3)}` : "";
  return `x ${x}, y ${y} · region ${label} · ${count(area, "pixel")}${best}`;
}

function levelSlider(change) {
  const value = h("span");
  const slider = h("input", { type: "range", min: 0, max: 1, step: 0.001, ariaLabel: "Level" });
  slider.oninput = () => change(slider.valueAsNumber);
  const element = h("div.field", { hidden: true }, h("div.row.spread", {}, "Level of the hierarchy", value), slider);
  const show = (level) => {
    element.hidden = level == null;
    if (level != null) [slider.value, value.textContent] = [level, level.toFixed(3)];
  };
  return { element, show };
}
