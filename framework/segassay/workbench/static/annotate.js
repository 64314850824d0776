// Drawing ground truth. Every change is sent at once, and the answer is the mask as it was saved.
import { address, modes, remember, stepper, trail } from "./address.js";
import { get, latest, post } from "./api.js";
import { button, confirm, fill, h, section, shortcuts } from "./dom.js";
import { segmenterForm } from "./form.js";
import { session } from "./session.js";
import { ring, Stage } from "./stage.js";
import { paintStrokes } from "./strokes.js";
import { Timeline } from "./timeline.js";
import { toolbox } from "./tools.js";

export async function annotate({ item, frame = 0 }, signal) {
  const facts = await get("item", { item });
  const stage = new Stage(["Annotation"], signal);
  const [pane] = stage.panes;
  const tools = toolbox(pane.repaint);
  const timeline = facts.video ? new Timeline(Number(frame), signal, () => open()).load(item) : null;
  const place = () => ({ item, frame: timeline?.frame });
  const form = h("div");
  let sheet = null; // The open picture's place, drawing and file.
  let mask = null;
  let wet = null; // The stroke under the pen.

  const say = (text) => (pane.note.textContent = text);
  const showMask = (bitmap) => (mask?.close(), (mask = bitmap), pane.show(pane.bitmap));
  const showExisting = async () => {
    showMask((await get("mask", sheet.place)).bitmap);
    say(`${sheet.file} was there before. You will be asked before it is replaced.`);
  };

  const open = latest(async () => {
    await save.finished();
    [sheet, wet] = [null, null];
    const at = place();
    remember(signal, "annotate", at);
    pane.busy("Loading…");
    try {
      const [picture, found] = await Promise.all([get("picture", at), get("drawing", at)]);
      const { drawing } = found;
      await tools.offer(
        drawing.strokes.reduce((most, { label }) => Math.max(most, label), Math.max(3, tools.pen.label)),
      );
      sheet = { ...found, place: at };
      pane.show(picture.bitmap);
      showMask(null);
      fill(
        form,
        segmenterForm(
          session.segmenters.filter((each) => each.interactive),
          drawing,
          changed,
        ),
      );
      if (sheet.foreign) Object.assign(drawing, { strokes: [], undone: [] });
      updateHistory();
      if (sheet.foreign) await showExisting();
      else if (drawing.strokes.length) return await save();
      else say("Scribble inside each region to begin.");
      // Only a head start: a failure shows with the first stroke.
      post("prepare", { ...at, drawing }).catch(() => {});
    } catch (error) {
      pane.fail(error, () => open());
    }
  });

  const save = latest(async () => {
    const { drawing, file } = sheet;
    const send = (replace) => post("drawing", { ...sheet.place, drawing, replace });
    say("Saving…");
    pane.busy(`Running ${drawing.segmenter}…`, () => post("stop"));
    try {
      const made = await send(false).catch(async (error) => {
        if (error.status !== 409) throw error;
        pane.show(pane.bitmap);
        const text = `${error.message} If you replace it, a copy is kept in the folder .strokes.`;
        return (await confirm("Replace the existing mask?", text, "Replace it", "Keep it")) && send(true);
      });
      if (!made) {
        Object.assign(drawing, { strokes: [], undone: [] });
        updateHistory();
        return await showExisting();
      }
      sheet.foreign = false;
      showMask(made.bitmap);
      pane.element.dataset.seconds = made.seconds;
      if (!save.outdated()) say(drawing.strokes.length ? `Saved as ${file}` : "Nothing is drawn.");
    } catch (error) {
      say("The mask is not saved.");
      pane.fail(error, () => save());
    }
  });

  function changed() {
    updateHistory();
    pane.repaint();
    if (sheet && (!sheet.foreign || sheet.drawing.strokes.length)) save();
  }

  const move = (from, to) => () => {
    if (!sheet?.drawing[from].length) return;
    sheet.drawing[to].push(sheet.drawing[from].pop());
    changed();
  };
  const [undo, redo] = [move("strokes", "undone"), move("undone", "strokes")];
  const history = [button("Undo", undo, { title: "Ctrl+Z" }), button("Redo", redo, { title: "Ctrl+Shift+Z" })];
  function updateHistory() {
    history[0].disabled = !sheet?.drawing.strokes.length;
    history[1].disabled = !sheet?.drawing.undone.length;
  }

  stage.ondraw = (phase, pixel) => {
    const { tool, label, size } = tools.pen;
    if (phase === "start" && sheet) wet = { tool, label, size, points: [pixel] };
    else if (phase === "move" && wet && String(pixel) !== String(wet.points.at(-1))) wet.points.push(pixel);
    else if (phase === "end" && wet) {
      Object.assign(sheet.drawing, { strokes: [...sheet.drawing.strokes, wet], undone: [] });
      wet = null;
      changed();
    }
    pane.repaint();
  };
  pane.overlay = (context, scale) => {
    context.globalAlpha = tools.pen.opacity;
    if (mask) context.drawImage(mask, 0, 0);
    context.globalAlpha = 1;
    const strokes = [...(sheet?.drawing.strokes ?? []), ...(wet ? [{ ...wet, wet: true }] : [])];
    paintStrokes(context, strokes, tools.colours, scale);
    if (stage.pointer) ring(context, stage.pointer, Math.max(tools.pen.size / 2, 2 / scale), scale);
  };

  const steps = stepper(facts, (other) => address("annotate", { item: other }));
  const moves = timeline?.keys ?? { ArrowLeft: steps.back, ArrowRight: steps.on };
  const edits = { "Ctrl+z": undo, "Ctrl+Shift+z": redo, "Ctrl+y": redo };
  shortcuts(signal, { ...stage.keys, ...tools.keys, ...moves, ...edits, p: steps.back, n: steps.on });
  addEventListener("beforeunload", (event) => save.outdated() && event.preventDefault(), { signal });
  open();

  const hint = h("span.quiet", {}, "Scroll to zoom. Drag with Shift or the right button to pan.");
  const bar = h("div.row", {}, h("div.group", {}, history), hint, stage.controls);
  const work = h("div.work.drawing", {}, bar, stage.element, timeline?.element);
  const element = h("div.desk", {}, h("aside", {}, tools.sections, section("Fill with", form)), work);
  return { element, trail: trail(item), actions: [steps.element, modes("annotate", place)] };
}
