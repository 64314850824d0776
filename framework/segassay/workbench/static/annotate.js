// Drawing ground truth. Every change is sent at once, and the answer is the mask as it was saved.
import { address, link, modes, stepper, trail } from "./address.js";
import { get, latest, post } from "./api.js";
import { button, confirm, fill, h, section, shortcuts } from "./dom.js";
import { segmenterForm } from "./form.js";
import { originPanel, shortPath } from "./origin.js";
import { campaignTrail } from "./ranking.js";
import { session } from "./session.js";
import { ring, Stage } from "./stage.js";
import { paintStrokes } from "./strokes.js";
import { Timeline } from "./timeline.js";
import { toolbox } from "./tools.js";

const forever = new AbortController().signal;
let lastSave = {}; // Outlasts its screen, so that coming back never reads strokes that are about to be replaced.

/** With `campaign`, the item is one of its results, and `scored` leads back to where it was compared. */
export async function annotate(page) {
  const { signal } = page;
  const { item, frame, zoom, scroll, mask: file, campaign, ...scored } = Object.fromEntries(page.given);
  page.declare({ item: "" });
  const facts = campaign == null ? await get("item", { item }) : { position: 1, count: 1 };
  const stage = new Stage(["Annotation"], page);
  const [pane] = stage.panes;
  const tools = toolbox(pane.repaint);
  const timeline = facts.video ? new Timeline(page, facts).load(item) : null;
  const place = () => ({ item, frame: timeline?.position, mask: file, campaign, ...scored });
  const form = h("div");
  const filling = section("Fill with", form);
  const origin = originPanel({
    onfile: (other) => (location.hash = address("annotate", { ...place(), mask: other })),
    onannotator: (annotator) => ((sheet.drawing.annotator = annotator), retry() || showSaved(true)),
    onstart: (correcting) => (setCorrecting(correcting), retry()),
  });
  const accept = button("Accept", () => commit(), { className: "primary", hidden: true, title: "Ctrl+S" });
  let sheet = null; // The open picture's place, drawing and file.
  let mask = null;
  let wet = null; // The stroke under the pen.

  const say = (text) => (pane.note.textContent = text);
  const showMask = (bitmap) => (mask?.close(), (mask = bitmap), pane.show(pane.bitmap));
  const markDone = async () => {
    const { done } = await get("annotated", { item }).catch(() => ({ done: [] }));
    Object.assign(timeline, { done }).repaint();
  };
  function setCorrecting(correcting) {
    if (sheet) sheet.drawing.correcting = correcting;
    origin.start.checked = filling.hidden = correcting;
    tools.correct(correcting);
  }

  async function showSaved(opening) {
    const { annotator } = sheet.drawing;
    const { bitmap, labels, more, annotators, obstacle, given } = await get("mask", { ...sheet.place, annotator });
    await tools.offer(labels);
    if (opening && (more || sheet.foreign || given)) tools.adopt(labels, more);
    showMask(bitmap);
    origin.offerAnnotators(annotators, annotator);
    if (!sheet.foreign && !given) return say(`Saved as ${sheet.file}`);
    if (obstacle && sheet.chosen) throw new Error(obstacle);
    origin.offerStart(!obstacle && !sheet.chosen);
    setCorrecting(!obstacle);
    const why = obstacle ?? "";
    if (given) say(`This is the given truth, and it stays as it is. ${why} Your work goes to ${sheet.file}.`);
    else say(`${sheet.file} was there before. ${why} You will be asked before it is replaced.`);
  }

  // Opening writes nothing, except to finish a save that was interrupted.
  const open = latest(forever, async () => {
    if (save.finished() || lastSave.item === item) await lastSave.finished();
    [sheet, wet] = [null, null];
    const at = place();
    pane.busy("Loading…");
    say("");
    accept.hidden = true;
    try {
      const [picture, found] = await Promise.all([get("backdrop", at), get("drawing", at)]);
      const { drawing } = found;
      const baseless = found.foreign ? drawing.strokes.length > 0 : drawing.correcting && !found.exists;
      if (baseless) Object.assign(drawing, { strokes: [], undone: [], correcting: false });
      await tools.offer([...drawing.strokes, ...drawing.undone].map(({ label }) => label));
      sheet = { ...found, place: at, editor: crypto.randomUUID() };
      if (found.chosen) sheet.file = shortPath(found.file, found.choices);
      sheet.proposed = drawing.strokes.length > 0 && !found.exists && !found.pending;
      pane.show(picture.bitmap);
      showMask(null);
      const interactive = session.segmenters.filter((each) => each.interactive);
      fill(form, segmenterForm(interactive, drawing, (changes) => (Object.assign(drawing, changes), retry())));
      origin.offerFiles(found);
      origin.offerStart(found.original > 0 && !found.chosen);
      setCorrecting(drawing.correcting && found.original > 0);
      updateHistory();
      if (!found.foreign && (found.pending || sheet.proposed)) await send();
      if (sheet.proposed || pane.element.dataset.state === "failed") return;
      if (sheet.exists || found.given) await showSaved(true);
      else say("Scribble inside each region to begin.");
      // Only a head start: a failure shows with the first stroke.
      if (!drawing.correcting) post("prepare", { ...at, drawing }).catch(() => {});
    } catch (error) {
      pane.fail(error, () => open());
    }
  });

  const request = ({ place, drawing, revision, editor }) => ({ ...place, drawing, revision, editor });
  // A refusal shows when the mask's own turn comes.
  const keep = latest(forever, () => post("strokes", request(sheet)).catch(() => {}));
  const save = latest(forever, async (turn) => {
    const { drawing, file, proposed } = sheet;
    const ask = async (replace) => {
      await keep.finished();
      return post(proposed ? "preview" : "drawing", { ...request(sheet), replace });
    };
    say(proposed ? "Filling in…" : "Saving…");
    pane.busy(`Running ${drawing.segmenter}…`, () => post("stop"));
    try {
      const made = await ask(false).catch(async (error) => {
        if (error.status !== 409) throw error;
        pane.show(pane.bitmap);
        const text = `${error.message} If you replace it, a copy is kept in the folder .strokes.`;
        if (!(await confirm("Replace the existing mask?", text, "Replace it", "Keep it"))) return null;
        Object.assign(sheet, { original: true, borrowed: false });
        return ask(true);
      });
      if (!made) Object.assign(drawing, { strokes: [], undone: [] });
      if (turn.outdated()) return made && showMask(made.bitmap);
      updateHistory();
      const empty = !drawing.strokes.length;
      const replaced = sheet.foreign || (sheet.original && !sheet.borrowed);
      Object.assign(sheet, { unsaved: false, foreign: !made || (empty && replaced) });
      if (sheet.foreign || (empty && sheet.given)) return await showSaved();
      showMask(made.bitmap);
      pane.element.dataset.seconds = made.seconds;
      accept.hidden = !proposed;
      if (proposed) return say("A suggestion, not saved. Accept it, or draw on it.");
      say(empty ? "Nothing is drawn." : `Saved as ${file}`);
      if (timeline && sheet.exists === empty) markDone();
      sheet.exists = !empty;
    } catch (error) {
      say("The mask is not saved.");
      pane.fail(error, send);
    }
  });

  function send() {
    lastSave = { item, finished: save.finished };
    if (save.finished() && !sheet.proposed) keep();
    return save();
  }

  /** After a change of settings, which accepts no suggestion. */
  function retry() {
    return sheet?.drawing.strokes.length && send();
  }

  function commit() {
    Object.assign(sheet, { proposed: false, unsaved: true });
    accept.hidden = true;
    updateHistory();
    pane.repaint();
    send();
  }

  const move = (from, to) => () => {
    if (!sheet?.drawing[from].length) return;
    sheet.drawing[to].push(sheet.drawing[from].pop());
    commit();
  };
  const [undo, redo] = [move("strokes", "undone"), move("undone", "strokes")];
  const history = [button("Undo", undo, { title: "Ctrl+Z" }), button("Redo", redo, { title: "Ctrl+Shift+Z" })];
  function updateHistory() {
    history[0].disabled = !sheet?.drawing.strokes.length;
    history[1].disabled = !sheet?.drawing.undone.length;
  }

  async function take([x, y]) {
    await save.finished();
    const { annotator } = sheet.drawing;
    const found = await get("label", { ...sheet.place, annotator, x, y }).catch(() => null);
    if (found) tools.take(found.label);
  }

  stage.ondraw = (phase, pixel) => {
    const { tool, label, size } = tools.pen;
    if (phase === "start" && sheet && tool === "take") take(pixel);
    else if (phase === "start" && sheet) wet = { tool, label, size: tool === "relabel" ? 1 : size, points: [pixel] };
    else if (phase === "move" && wet && String(pixel) !== String(wet.points.at(-1))) wet.points.push(pixel);
    else if (phase === "end" && wet) {
      Object.assign(sheet.drawing, { strokes: [...sheet.drawing.strokes, wet], undone: [] });
      wet = null;
      commit();
    }
    pane.repaint();
  };
  pane.overlay = (context, scale) => {
    context.globalAlpha = tools.pen.opacity;
    if (mask) context.drawImage(mask, 0, 0);
    context.globalAlpha = 1;
    const strokes = [...(sheet?.drawing.strokes ?? []), ...(wet ? [{ ...wet, wet: true }] : [])];
    paintStrokes(context, strokes, tools.colours, scale);
    if (stage.pointer) ring(context, stage.pointer, Math.max(tools.radius(), 2 / scale), scale);
  };

  const steps = stepper(facts, (other) => address("annotate", { item: other }));
  const moves = timeline?.keys ?? { ArrowLeft: steps.back, ArrowRight: steps.on };
  const edits = { "Ctrl+z": undo, "Ctrl+Shift+z": redo, "Ctrl+y": redo };
  edits["Ctrl+s"] = () => accept.hidden || commit();
  shortcuts(signal, { ...stage.keys, ...tools.keys, ...moves, ...edits, p: steps.back, n: steps.on });
  addEventListener("beforeunload", (event) => sheet?.unsaved && event.preventDefault(), { signal });
  page.watch(["frame"], () => open());
  if (timeline) markDone();

  const hint = h("span.quiet", {}, "Scroll to zoom. Drag with Shift or the right button to pan.");
  const bar = h("div.row", {}, h("div.group", {}, history), accept, hint, stage.controls);
  const work = h("div.work.drawing", {}, bar, stage.element, timeline?.element);
  const element = h("div.desk", {}, h("aside", {}, origin.element, tools.sections, filling), work);
  if (campaign == null) return { element, trail: trail(item), actions: [steps.element, modes(page)] };
  const back = link(item, "comparison", { path: campaign, item, ...scored });
  return { element, trail: [campaignTrail(campaign), back, h("span", {}, "Correct")] };
}
