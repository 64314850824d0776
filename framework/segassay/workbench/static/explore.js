// The source beside its segmentation, which follows the parameters.
import { correctionLink, modes, stepper, trail } from "./address.js";
import { isCancelled, latest, post } from "./api.js";
import { count, fill, h, legend, pageToggles, section, shortcuts } from "./dom.js";
import { segmenterForm } from "./form.js";
import { readAhead } from "./read_ahead.js";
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
/** What the next visit starts from, unless its URL names a segmenter. */
const SETTINGS = { segmenter: "", parameters: {}, level: null, view: "boundaries", task: "partition", ignore: null };
const RESULT_KEYS = ["frame", "segmenter", "parameters", "level", "saved"];
const HINT = "Scroll to zoom, drag to pan, click a region to isolate it.";

export async function explore(page) {
  const state = page.declare({ item: "", ...SETTINGS, label: 0, annotator: 0, saved: false });
  const facts = await page.get("item", { item: state.item });
  const segmenters = session.segmenters.filter((each) => !each.interactive);
  keepSettings(page, segmenters);

  const stage = new Stage(["Source", "Segmentation"], page);
  const timeline = facts.video ? new Timeline(page, facts).load(state.item) : null;
  /** What the server needs to know of the result on screen. */
  const recipe = () => {
    const { item, segmenter, parameters, level, annotator, saved, task, ignore } = state;
    return { item, frame: timeline?.position, segmenter, parameters, level, annotator, saved, task, ignore };
  };
  showSource(page, stage.panes[0], timeline);
  const scores = scoreTable(page, recipe);
  const result = showResult(page, stage.panes[1], timeline, recipe, scores);
  const readout = pointAtRegions(page, stage, recipe);
  const saving = savePanel(page, recipe, timeline, () => state.saved && result.again());

  const changeSettings = (changes) => page.set({ ...changes, level: null });
  const form = section("Segmenter", segmenterForm(segmenters, state, changeSettings), result.levelSlider);
  const views = pageToggles(page, "view", "View", VIEWS);
  const view = () => (state.view === "region" ? SETTINGS.view : state.view);
  const anew = { frame: null, first: null, last: null, saved: false, label: 0 };
  const steps = stepper(facts, (item) => page.link({ item, view: view(), ...anew }));
  shortcuts(page.signal, {
    ...stage.keys,
    ...saving.keys,
    ...views.keys,
    ...(timeline?.keys ?? { ArrowLeft: steps.back, ArrowRight: steps.on }),
    p: steps.back,
    n: steps.on,
  });

  const saved = h("input", { type: "checkbox", checked: state.saved });
  saved.onchange = () => page.set({ saved: saved.checked });
  const correct = correctionLink(page);
  correct.hidden = !state.saved;
  page.watch(["saved"], () => (correct.hidden = !state.saved));
  const savedFrames = timeline && [h("label.row", {}, saved, "Show saved frames"), correct];
  const tools = h("div.row", {}, views, savedFrames, stage.controls);
  const below = [h("div.readout.row.quiet", {}, readout, result.legend), timeline?.element, scores.element];
  const work = h("div.work", {}, tools, stage.element, below);
  const element = h("div.desk", {}, h("aside", {}, form, saving.element), work);
  return { element, trail: trail(state.item), actions: [steps.element, modes(page)] };
}

function keepSettings(page, segmenters) {
  const keys = Object.keys(SETTINGS);
  const pick = (values) => Object.fromEntries(keys.map((key) => [key, values[key] ?? SETTINGS[key]]));
  if (!page.state.segmenter) {
    const last = session.preferences.explore;
    page.set(segmenters.some(({ name }) => name === last?.segmenter) ? pick(last) : { segmenter: "srm" });
  }
  page.watch(keys, (state) =>
    prefer({ explore: pick({ ...state, view: state.view === "region" ? null : state.view }) }),
  );
}

function showSource(page, pane, timeline) {
  const { item } = page.state;
  const frameCount = () => timeline?.facts?.count ?? 0;
  const pictureAt = readAhead((frame) => page.get("picture", { item, frame }), frameCount, page.signal);
  const again = page.follow(["frame"], async () => {
    const caption = frameCaption(timeline);
    try {
      const { bitmap } = await pictureAt(timeline?.position ?? 0);
      pane.note.textContent = `${caption}${bitmap.width} × ${bitmap.height}`;
      pane.show(bitmap);
    } catch (error) {
      pane.fail(error, again);
    }
  });
}

function showResult(page, pane, timeline, recipe, scores) {
  const key = h("span.row.push");
  const slider = levelSlider((level) => page.set({ level }));
  let lastFrame = page.state.frame;
  let lastLevel = {};

  page.watch([...RESULT_KEYS, "task", "ignore"], scores.clear);
  const again = page.follow(
    [...RESULT_KEYS, "view", "label", "annotator", "task", "ignore"],
    async (request, state) => {
      const stepped = state.frame !== lastFrame;
      lastFrame = state.frame;
      pane.busy(state.saved ? "Loading…" : `Running ${state.segmenter}…`, () => post("stop"));
      // While frames fly past, segmenting them would only take the processor from the decoder.
      if (stepped && !state.saved && !timeline.playing) await request.pause(90);
      if (request.outdated()) return;
      const caption = frameCaption(timeline);
      try {
        const made = await request.post("result", { ...recipe(), view: viewSpec(state) });
        const time = made.seconds == null ? "saved" : `${Math.round(made.seconds * 1000).toLocaleString("en")} ms`;
        pane.note.textContent = `${caption}${count(made.regions, "region")} · ${time}`;
        pane.show(made.bitmap);
        pane.element.dataset.seconds = made.seconds;
        fill(key, legend(made.legend));
        if (request.outdated()) return;
        slider.show(made.level);
        // A change of parameters drops the level, so that one such as `regions` can choose the cut. If none does, the
        // level returns.
        if (made.level != null && !made.own_level) {
          const before = lastLevel.segmenter === state.segmenter ? lastLevel.level : null;
          lastLevel = { segmenter: state.segmenter, level: state.level ?? before ?? made.level };
          page.set({ level: lastLevel.level });
        }
        scores.load();
      } catch (error) {
        if (isCancelled(error) || request.outdated()) return;
        pane.note.textContent = "";
        pane.fail(error, again);
        // The error map needs a task that suits the truth, and the table is where one is chosen.
        if (state.view === "errors" && error.status === 400) scores.load();
      }
    },
  );
  return { again: () => (scores.clear(), again()), legend: key, levelSlider: slider.element };
}

/** Returns the line that describes the region under the pointer. A click isolates that region. */
function pointAtRegions(page, stage, recipe) {
  const readout = h("span", {}, HINT);
  const regionAt = async (request, [x, y]) =>
    stage.panes[1].ready ? request.post("region", { ...recipe(), x, y }).catch(() => null) : null;
  stage.onpoint = latest(page.signal, async (request, pixel) => {
    const region = pixel && (await regionAt(request, pixel));
    readout.textContent = region ? describe(pixel, region) : HINT;
  });
  page.watch(RESULT_KEYS, () => stage.onpoint(null));
  stage.onpick = async (pixel) => {
    const region = await regionAt(page, pixel);
    if (!region) return;
    const again = page.state.view === "region" && page.state.label === region.label;
    page.set({ label: region.label, view: again ? SETTINGS.view : "region" });
  };
  return readout;
}

const frameCaption = (timeline) => (timeline ? `frame ${timeline.number} · ` : "");

function viewSpec({ view, label }) {
  return view === "region" ? `region:label=${label}` : view;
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
