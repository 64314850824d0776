// The drawing on one picture: its history, and what is only suggested until the user draws or accepts.
import { edited, newEdit, settingsOf } from "./edits.js";

export class Editor {
  /**
   * How the drawing will begin, while nothing is drawn. None of it is sent before the first edit, so that looking at a
   * picture writes nothing: `settings`, the suggested `strokes`, and whether to set an outdated drawing aside.
   */
  #start = null;

  /**
   * `found` is the server's answer about the drawing, and `mask` the one about the mask on disk.
   * A picture that was never drawn on starts with the segmenter and parameters in `filling`, if given.
   */
  constructor(annotation, found, mask, filling) {
    Object.assign(this, { annotation, found });
    const { drawing } = annotation;
    const outdated = found.outdated && !annotation.edits.length;
    if (outdated || (!drawing.strokes.length && !drawing.undone.length)) {
      const suggestion = annotation.unsaved ? null : found.suggestion;
      const correcting = mask.origin !== "none" && mask.origin !== "own" && !mask.obstacle;
      const untouched = !suggestion && !found.stored.revision && !annotation.edits.length;
      const settings = { ...settingsOf(suggestion ?? drawing), ...(untouched && filling), correcting };
      this.#start = { settings, strokes: suggestion?.strokes ?? [], outdated, revision: found.stored.revision };
    }
  }

  get drawing() {
    return edited(this.annotation.drawing, this.#startEdits());
  }

  get begun() {
    return !this.#start;
  }

  get suggested() {
    return this.#start?.strokes.length > 0;
  }

  /** Another program has changed the mask since these strokes made it. */
  get hasOlderStrokes() {
    return Boolean(this.#start?.outdated) && this.annotation.drawing.strokes.length > 0;
  }

  add(stroke) {
    this.#commit(newEdit("add", { stroke }));
  }

  undo() {
    const stroke = this.drawing.strokes.at(-1);
    if (stroke) this.#commit(newEdit("undo", { stroke }));
  }

  redo() {
    const stroke = this.drawing.undone.at(-1);
    if (stroke) this.#commit(newEdit("redo", { stroke }));
  }

  /** A change of settings accepts no suggestion. */
  change(changes) {
    const settings = { ...settingsOf(this.drawing), ...changes };
    if (this.#start) this.#start.settings = settings;
    else this.#commit(newEdit("settings", { settings }));
  }

  accept() {
    if (this.suggested) this.#commit();
  }

  /** The empty drawing is saved, so the suggestion does not return. */
  reject() {
    if (!this.suggested) return;
    this.#start.strokes = [];
    this.#commit();
  }

  bringBackOlderStrokes() {
    this.#start = null;
    this.#commit(newEdit("settings", { settings: settingsOf(this.drawing) }));
  }

  #startEdits() {
    if (!this.#start) return [];
    const { settings, strokes, outdated, revision } = this.#start;
    const restart = outdated ? [newEdit("restart", { revision })] : [];
    return [...restart, newEdit("begin", { settings }), ...strokes.map((stroke) => newEdit("add", { stroke }))];
  }

  #commit(...edits) {
    const start = this.#startEdits();
    this.#start = null;
    this.annotation.edit([...start, ...edits]);
  }
}
