// Drawing ground truth. Each edit goes to the save queue, and the mask on screen is the one that was saved.
import { link, modes, stepper, trail } from "./address.js";
import { isCancelled, latest, post } from "./api.js";
import { drawPicture } from "./canvas.js";
import { button, fill, h, section, shortcuts } from "./dom.js";
import { Editor } from "./editor.js";
import { segmenterForm } from "./form.js";
import { meaningPanel } from "./meaning.js";
import { originPanel, shortPath } from "./origin.js";
import { campaignTrail } from "./ranking.js";
import { annotationOf, editsSent, queue } from "./save_queue.js";
import { session } from "./session.js";
import { ring, Stage } from "./stage.js";
import { paintStrokes, penCentre, touchesPicture } from "./strokes.js";
import { Timeline } from "./timeline.js";
import { createToolbox } from "./tools.js";
import { onScreen } from "./unsaved.js";

/** The last choice under "Save to". It also holds for a picture that is opened from the library. */
let lastPreferred;
/** The last choice under "Fill with". It holds for the next new picture. */
let lastFilling;

/** With `campaign`, the item is one of its results, and `method` and `metric` lead back to where it was compared. */
export async function annotate(page) {
  page.declare({ campaign: undefined, dataset: "", method: undefined, metric: undefined });
  const state = page.declare({ item: "", mask: undefined, prefer: undefined });
  const { item, campaign, dataset, method, metric } = state;
  const facts = campaign == null ? await page.get("item", { item }) : { position: 1, count: 1 };
  if (campaign == null) page.set({ prefer: state.prefer ?? lastPreferred });
  const steps = stepper(facts, (other) => page.link({ item: other, frame: null, mask: null }));
  const { element } = new AnnotateScreen(page, facts, steps);
  if (campaign == null) return { element, trail: trail(item), actions: [steps.element, modes(page)] };
  const back = link(item, "comparison", { path: campaign, dataset, method, metric, item });
  return { element, trail: [campaignTrail(campaign), back, h("span", {}, "Correct")] };
}

class AnnotateScreen {
  /** Null until the picture, its strokes and its mask have all arrived. Nothing can be drawn before. */
  editor = null;
  /** The mask on screen: its `bitmap`, and the server's facts about it. */
  mask = {};
  /** The stroke under the pen. */
  wetStroke = null;
  /** Whether the server is looking for an unused label. A stroke would get the old one, so none can be begun. */
  isAddingLabel = false;
  labelError = null;

  constructor(page, facts, steps) {
    this.page = page;
    this.nextItem = facts.next;
    this.stage = new Stage(["Annotation"], page);
    [this.pane] = this.stage.panes;
    this.timeline = facts.video ? new Timeline(page, facts).load(page.state.item) : null;
    this.tools = createToolbox(this.pane.repaint, () => this.#addLabel());
    this.element = this.#build();
    this.stage.ondraw = (phase, pixel) => this.#draw(phase, pixel);
    this.pane.overlay = (context, scale) => this.#paint(context, scale);
    this.refreshMask = latest(page.signal, (request) => this.#refreshMask(request));
    this.prepare = latest(page.signal, (request) => this.#prepare(request));
    this.#listen(steps);
    page.watch(["frame", "mask", "prefer"], () => this.#close());
    page.watch(["mask", "prefer"], () => this.#changeMasks());
    this.reopen = page.follow(["frame", "mask", "prefer"], (request) => this.#open(request));
  }

  #build() {
    const action = (text, name, properties) => button(text, () => this.#act(name), properties);
    this.buttons = {
      undo: action("Undo", "undo", { title: "Ctrl+Z" }),
      redo: action("Redo", "redo", { title: "Ctrl+Shift+Z" }),
      accept: action("Accept", "accept", { className: "primary", title: "Ctrl+S" }),
      reject: action("Reject", "reject", { title: "Delete" }),
      older: action("Bring back my strokes", "bringBackOlderStrokes"),
    };
    this.origin = originPanel({
      onfile: (choice) => this.#saveTo(choice),
      onannotator: (annotator) => this.#changeSettings({ annotator }),
      onstart: (correcting) => this.#changeSettings({ correcting }),
    });
    this.meaning = meaningPanel((task) => post("meaning", { ...this.editor?.annotation.target, task }));
    this.form = h("div");
    this.filling = section("Fill with", this.form);
    const { undo, redo, accept, reject, older } = this.buttons;
    const hint = h("span.quiet", {}, "Scroll to zoom. Drag with Shift or the right button to pan.");
    const bar = h("div.row", {}, h("div.group", {}, undo, redo), accept, reject, older, hint, this.stage.controls);
    const aside = h("aside", {}, this.origin.element, this.tools.sections, this.meaning.element, this.filling);
    return h("div.desk", {}, aside, h("div.work.drawing", {}, bar, this.stage.element, this.timeline?.element));
  }

  #listen(steps) {
    const { signal } = this.page;
    shortcuts(signal, {
      ...this.stage.keys,
      ...this.tools.keys,
      ...(this.timeline?.keys ?? { ArrowLeft: steps.back, ArrowRight: steps.on }),
      "Ctrl+z": () => this.#act("undo"),
      "Ctrl+Shift+z": () => this.#act("redo"),
      "Ctrl+y": () => this.#act("redo"),
      "Ctrl+s": () => (this.editor?.annotation.error ? this.#retry() : this.#act("accept")),
      Delete: () => this.#act("reject"),
      p: steps.back,
      n: steps.on,
    });
    queue.addEventListener("change", () => this.#render(), { signal });
    queue.addEventListener("mask", ({ detail }) => this.#maskSaved(detail), { signal });
    queue.addEventListener("question", () => this.#liftPen(), { signal });
    addEventListener("pagehide", () => this.#liftPen(), { signal });
    signal.addEventListener("abort", () => this.#close());
  }

  #close() {
    this.#liftPen();
    this.editor = onScreen.annotation = null;
    queue.dispatchEvent(new Event("change"));
  }

  /** Other masks of a video have other frames and other labels. */
  #changeMasks() {
    this.tools.forgetPicked();
    this.hasAskedForLabels = false;
    this.timeline?.mark([], false);
    this.framesMarked = this.#markFrames();
  }

  async #open(request) {
    this.pane.busy("Loading…");
    await this.framesMarked; // That may lead away from a frame which has no mask to correct.
    if (request.outdated()) return;
    const { item, mask, prefer, campaign, dataset } = this.page.state;
    const asked = { item, frame: this.timeline?.position, mask, prefer, campaign, dataset };
    try {
      await editsSent(); // A suggestion is made from the strokes of the frame before.
      const askedAt = performance.now();
      const [picture, found, saved] = await Promise.all(
        ["backdrop", "drawing", "mask"].map((to) => request.get(to, asked)),
      );
      if (request.outdated()) return;
      const target = { ...asked, mask: found.chosen, prefer: null };
      const title = found.chosen
        ? shortPath(
            found.file,
            found.choices.map(({ path }) => path),
          )
        : found.file;
      const annotation = annotationOf({ key: found.key, target, title, href: this.page.link() });
      annotation.receive(found.stored, askedAt);
      if (saved.obstacle && !found.takes_scribbles) throw new Error(saved.obstacle);
      this.pane.show(picture.bitmap);
      this.#begin(new Editor(annotation, found, saved, lastFilling), saved);
      if (annotation.maskSavedAt > askedAt) this.reopen(); // What has just been loaded may be older than that save.
    } catch (error) {
      if (request.outdated()) return;
      this.pane.show(null);
      this.pane.fail(error, this.reopen);
    }
  }

  #begin(editor, saved) {
    const { annotation, found, drawing } = (this.editor = editor);
    onScreen.annotation = annotation;
    this.previewing = this.previewError = this.labelError = null;
    this.#showMask(saved);
    this.tools.offer([...drawing.strokes, ...drawing.undone].map(({ label }) => label));
    // The colours of a mask are numbered in each frame by itself, so there a label does not carry over.
    const labelsCarryOver = Boolean(this.timeline) && !saved.renumbered;
    if (saved.labels && (saved.more || saved.origin !== "own"))
      this.tools.adopt(saved.labels, saved.more, labelsCarryOver);
    // The server reads a long video's masks now, so that a new label is seldom waited for.
    if (this.timeline && !this.hasAskedForLabels) this.#usedLabels().catch(() => {});
    this.hasAskedForLabels = true;
    this.origin.offerFiles(found);
    this.#buildForm();
    annotation.asksAtOnce ||= found.stored.pending && editor.begun; // A question that was left unanswered is asked again.
    // A save that was interrupted is finished. That changes no stroke, so it disturbs no other tab.
    if (found.stored.pending && !annotation.unsaved && editor.begun) annotation.save();
    else if (editor.suggested || drawing.annotator) this.refreshMask();
    this.prepare();
    queue.dispatchEvent(new Event("change"));
  }

  #buildForm() {
    const interactive = session.segmenters.filter((each) => each.interactive);
    const change = (changes) => this.#changeSettings((lastFilling = changes));
    fill(this.form, segmenterForm(interactive, this.editor.drawing, change));
  }

  /** This only gives the segmenter a head start. A failure shows with the first stroke. */
  async #prepare(request) {
    const { annotation, drawing } = this.editor ?? {};
    if (!drawing || drawing.correcting) return;
    const settings = { ...drawing, strokes: [], undone: [] };
    await request.post("prepare", { ...annotation.target, drawing: settings }).catch(() => {});
    const { item, frame } = annotation.target;
    const next = this.timeline ? { item, frame: frame + 1 } : { item: this.nextItem };
    if (next.item == null || !this.#takesPrompts() || request.outdated()) return;
    await request.post("prepare-next", { ...next, drawing: settings }).catch(() => {});
  }

  #takesPrompts() {
    return Boolean(session.segmenters.find(({ name }) => name === this.editor?.drawing.segmenter)?.prompts);
  }

  /** Show a suggestion's mask, or another annotator's. */
  async #refreshMask(request) {
    const { editor } = this;
    if (!editor) return;
    const { target } = editor.annotation;
    const { drawing, suggested, begun } = editor;
    const wanted = () => editor === this.editor && editor.begun === begun;
    [this.previewing, this.previewError] = [true, null];
    this.#render();
    try {
      const made = await (suggested
        ? request.post("preview", { ...target, drawing })
        : request.get("mask", { ...target, annotator: drawing.annotator }));
      if (wanted()) this.#showMask({ ...this.mask, bitmap: null, ...made });
    } catch (error) {
      if (wanted() && !isCancelled(error)) this.previewError = error;
    }
    this.previewing = false;
    this.#render();
  }

  #maskSaved({ annotation, made }) {
    this.#markFrames();
    if (annotation !== this.editor?.annotation) return;
    this.#showMask({ annotators: this.mask.annotators, ...made });
    this.tools.offer(annotation.drawing.strokes.map(({ label }) => label));
    this.pane.element.dataset.seconds = made.seconds;
  }

  #showMask(mask) {
    this.mask.bitmap?.close();
    this.mask = mask;
    this.tools.offer(mask.labels ?? []);
    this.meaning.show(mask.meaning);
  }

  async #markFrames() {
    if (!this.timeline) return;
    const { item, prefer } = this.page.state;
    const found = await this.page.get("annotated", { item, prefer }).catch(() => null);
    if (found && prefer === this.page.state.prefer) this.timeline.mark(found.done, found.preferred);
  }

  async #usedLabels() {
    const { annotation, drawing } = this.editor;
    await editsSent();
    return (await this.page.get("used-labels", { ...annotation.target, annotator: drawing.annotator })).used;
  }

  /** A video's labels are asked for each time, since another tab or program may have added one. */
  async #addLabel() {
    if (!this.editor || this.isAddingLabel) return;
    const { prefer } = this.page.state;
    [this.isAddingLabel, this.labelError] = [true, null];
    this.#render();
    try {
      const used = this.timeline && (await this.#usedLabels());
      if (prefer === this.page.state.prefer) this.tools.add(used);
    } catch (error) {
      this.labelError = error;
    }
    this.isAddingLabel = false;
    this.#render();
  }

  #act(name, ...values) {
    if (!this.editor) return;
    this.previewing = this.previewError = this.labelError = null;
    this.editor[name](...values);
    if (name === "bringBackOlderStrokes") this.#buildForm();
  }

  #changeSettings(changes) {
    const { editor } = this;
    if (!editor) return;
    editor.change(changes);
    if (editor.suggested || (!editor.begun && "annotator" in changes)) this.refreshMask();
    this.prepare();
    this.#render();
  }

  #saveTo({ path, role }) {
    if (this.page.state.campaign == null) lastPreferred = role ?? undefined;
    const mask = this.timeline ? null : path; // Each frame has a file of its own, which the role finds.
    this.page.set({ mask: mask ?? undefined, prefer: role ?? undefined });
  }

  #retry() {
    this.editor.annotation.save();
  }

  /** Everything on screen that depends on the drawing or on its saves. */
  #render() {
    const { editor, buttons, mask } = this;
    const drawing = editor?.drawing;
    buttons.undo.disabled = !drawing?.strokes.length;
    buttons.redo.disabled = !drawing?.undone.length;
    buttons.accept.hidden = buttons.reject.hidden = !editor?.suggested;
    buttons.older.hidden = !editor?.hasOlderStrokes;
    this.form.inert = this.meaning.element.inert = !editor;
    this.pane.note.textContent = editor ? this.#status() : "";
    this.pane.repaint();
    if (!editor) return;
    const hasOriginal = mask.original || ((mask.origin === "foreign" || mask.origin === "given") && !mask.obstacle);
    this.origin.offerStart(hasOriginal && editor.found.takes_scribbles, drawing.correcting);
    this.origin.offerAnnotators(mask.annotators, drawing.annotator);
    this.filling.hidden = this.meaning.element.hidden = drawing.correcting;
    this.tools.adapt(drawing.correcting, this.#takesPrompts());
    this.#renderProgress(editor.annotation, drawing);
  }

  #renderProgress({ error, unsaved, awaitsAnswer }, { correcting, segmenter }) {
    const { pane } = this;
    if (awaitsAnswer) pane.show(pane.bitmap); // The dialog asks a question, and nothing has gone wrong.
    else if (error) pane.fail(error, () => this.#retry());
    else if (this.labelError) pane.fail(this.labelError, () => this.#addLabel());
    else if (this.isAddingLabel) pane.busy("Looking through the frames for an unused label…");
    else if (this.previewError) pane.fail(this.previewError, () => this.refreshMask());
    else if (unsaved || this.previewing)
      pane.busy(correcting ? "Working…" : `Running ${segmenter}…`, () => post("stop"));
    else pane.show(pane.bitmap);
  }

  #status() {
    const { annotation, drawing, suggested, hasOlderStrokes } = this.editor;
    const { title, editsError, maskError, unsaved } = annotation;
    const { origin, reason_to_ask: reason, obstacle = "" } = this.mask;
    if (editsError) return "Not saved yet. This page keeps the strokes, and tries again.";
    if (maskError) return "The mask is not saved, but the strokes are.";
    if (unsaved) return "Saving…";
    if (suggested) return "A suggestion, not saved. Accept it, reject it, or draw on it.";
    if (origin === "own") return `Saved as ${title}`;
    if (origin === "given")
      return `This is the given truth, and it stays as it is. ${obstacle} Your work goes to ${title}.`;
    if (origin === "foreign") {
      const how = reason === "changed" ? "has been changed by another program" : "was there before";
      const asks = reason || !drawing.correcting;
      const next = asks ? "You will be asked before it is replaced." : "Your strokes change it, and a copy is kept.";
      return `${title} ${how}. ${obstacle} ${next}`;
    }
    if (hasOlderStrokes) return `${title} has been deleted by another program.`;
    if (drawing.strokes.length || drawing.undone.length) return "Nothing is drawn.";
    if (this.#takesPrompts()) return "Click an object, or draw a box around it.";
    return "Scribble inside each region to begin.";
  }

  #draw(phase, pixel) {
    const { tool, label } = this.tools.pen;
    const points = this.wetStroke?.points;
    if (!this.editor || (phase === "start" && this.isAddingLabel)) return;
    if (phase === "end") this.#liftPen();
    else if (phase === "start" && tool === "take") this.#takeLabel(pixel);
    else if (phase === "start") this.wetStroke = { tool, label, size: this.tools.size(), points: [pixel] };
    else if (this.wetStroke?.tool === "box") points[1] = pixel;
    else if (points && String(pixel) !== String(points.at(-1))) points.push(pixel);
    this.pane.repaint();
  }

  #liftPen() {
    const stroke = this.wetStroke;
    this.wetStroke = null;
    if (stroke && touchesPicture(stroke, this.pane.bitmap)) this.#act("add", stroke);
  }

  async #takeLabel([x, y]) {
    const { annotation, drawing } = this.editor;
    await annotation.sent();
    const asked = { ...annotation.target, annotator: drawing.annotator, x, y };
    const found = await this.page.get("label", asked).catch(() => null);
    if (found) this.tools.take(found.label);
  }

  #paint(context, scale) {
    const { tools, editor, wetStroke, stage } = this;
    context.globalAlpha = tools.pen.opacity;
    if (this.mask.bitmap) drawPicture(context, this.mask.bitmap, scale);
    context.globalAlpha = 1;
    if (!editor) return;
    // Paint is seen as a stroke only until the mask holds it.
    const wet = editor.annotation.error ? editor.drawing.strokes.length : editor.annotation.edits.length;
    const strokes = editor.drawing.strokes.map((stroke, index, all) => ({ ...stroke, wet: index >= all.length - wet }));
    paintStrokes(context, wetStroke ? [...strokes, { ...wetStroke, wet: true }] : strokes, tools.colours, scale);
    if (stage.pointer)
      ring(context, penCentre(stage.pointer, tools.size()), Math.max(tools.size() / 2, 2 / scale), scale);
  }
}
