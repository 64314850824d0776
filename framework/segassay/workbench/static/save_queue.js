// The saves that are under way. An edit stays here, through other screens and reloads, until the server has it on disk.
import { post } from "./api.js";
import { edited, newEdit } from "./edits.js";

const RETRY_MILLISECONDS = 3000;
const PATIENCE_MILLISECONDS = 1500;
const annotations = new Map();
let storagePrefix = null;
const tab = crypto.randomUUID();
let makingMasks = null;

/** Sends "change" whenever an annotation changes, and "mask" with `{ annotation, made }` when its mask is saved. */
export const queue = new EventTarget();

/** One mask's drawing: what the server has, and the edits that it does not have yet. */
class Annotation {
  stored = null;
  edits = [];
  needsMask = false;
  /** While the mask is being made, a token for that attempt. */
  making = null;
  editsError = null;
  maskError = null;
  maskSavedAt = -Infinity;
  /** Whether the user has worked on this mask in this page, and so should be asked at once if a file is in the way. */
  asksAtOnce = false;
  #storedAt = -Infinity;
  #sending = null;
  #retry = null;
  #replace = false;

  /** `target` names the mask to the server, `title` names it to the user, and `href` is where it is drawn. */
  constructor({ key, target, title, href }) {
    Object.assign(this, { key, target, title, href });
  }

  get drawing() {
    return edited(this.stored.drawing, this.edits);
  }

  get unsaved() {
    return this.edits.length > 0 || this.needsMask || Boolean(this.making || this.maskError);
  }

  get error() {
    return this.editsError ?? this.maskError;
  }

  get awaitsAnswer() {
    return this.asksAtOnce && this.error?.status === 409;
  }

  /** Take what the server had when it was asked at `askedAt`, unless it has said something newer since. */
  receive(stored, askedAt) {
    if (askedAt < this.#storedAt) return;
    [this.stored, this.#storedAt] = [stored, askedAt];
    const applied = new Set(stored.applied);
    this.edits = this.edits.filter(({ id }) => !applied.has(id));
  }

  edit(edits) {
    this.edits.push(...edits);
    const attempt = this.making;
    // A segmenter that hangs must not hold up the one that the user has chosen in its place.
    if (attempt && edits.some(({ action }) => action === "settings")) {
      setTimeout(() => this.making === attempt && post("stop").catch(() => {}), PATIENCE_MILLISECONDS);
    }
    this.save();
  }

  undoAll() {
    this.edit(this.drawing.strokes.toReversed().map((stroke) => newEdit("undo", { stroke })));
  }

  /** Send the edits and then have the mask made. With `replace`, it may replace another program's. */
  save({ replace = false } = {}) {
    Object.assign(this, { needsMask: true, maskError: null, asksAtOnce: Boolean(this.stored) });
    this.#replace ||= replace;
    changed();
    this.send();
  }

  send() {
    clearTimeout(this.#retry);
    this.#sending ??= this.#sendEdits().finally(() => {
      this.#sending = null;
      if (this.editsError) this.#retry = setTimeout(() => this.send(), RETRY_MILLISECONDS);
      else if (this.edits.length) this.send();
      makeMasks();
    });
  }

  sent() {
    return this.#sending;
  }

  /** Give up on what is not saved. Only the user may decide that. */
  discard() {
    Object.assign(this, { edits: [], needsMask: false, editsError: null, maskError: null });
    changed();
  }

  async #sendEdits() {
    try {
      if (this.edits.length) {
        const stored = await post("edits", { ...this.target, edits: this.edits });
        this.receive(stored, performance.now());
      }
      this.editsError = null;
    } catch (error) {
      this.editsError = error;
    }
    changed();
  }

  async makeMask() {
    const replace = this.#replace;
    [this.needsMask, this.#replace, this.making] = [false, false, Symbol()];
    changed();
    let made = null;
    try {
      made = await post("mask", { ...this.target, replace });
      this.maskSavedAt = performance.now();
    } catch (error) {
      if (!this.needsMask) this.maskError = error; // Otherwise newer edits get their own try.
    }
    this.making = null;
    if (made) queue.dispatchEvent(new CustomEvent("mask", { detail: { annotation: this, made } }));
    changed();
  }
}

/** Masks are made one at a time, so that a slow segmenter takes only one of the browser's few connections. */
function makeMasks() {
  const next = () => [...annotations.values()].find((each) => each.needsMask && !each.edits.length);
  if (makingMasks || !next()) return;
  makingMasks = next()
    .makeMask()
    .finally(() => {
      makingMasks = null;
      makeMasks();
    });
}

export function annotationOf(names) {
  if (!annotations.has(names.key)) annotations.set(names.key, new Annotation(names));
  return Object.assign(annotations.get(names.key), names);
}

export const unsaved = () => [...annotations.values()].filter((each) => each.unsaved);

/** Resolves once the edits that are on their way have arrived or failed. */
export const editsSent = () => Promise.all([...annotations.values()].map((each) => each.sent()));

function changed() {
  const kept = unsaved().map(({ key, target, title, href, edits }) => ({ key, target, title, href, edits }));
  try {
    if (kept.length) localStorage.setItem(storagePrefix + tab, JSON.stringify(kept));
    else localStorage.removeItem(storagePrefix + tab);
  } catch {
    // The storage is full or forbidden. The edits are still in memory, and the browser asks before it closes the page.
  }
  queue.dispatchEvent(new Event("change"));
}

/**
 * Take over the saves that other pages of this workbench have left in the browser's storage.
 * If such a page is still open, both send the same edits, and the server applies each once.
 */
export function resumeSaves(identity) {
  if (storagePrefix) return;
  storagePrefix = `segassay ${identity} `;
  try {
    const names = Object.keys(localStorage).filter((name) => name.startsWith(storagePrefix));
    for (const { edits, ...rest } of names.flatMap((name) => JSON.parse(localStorage.getItem(name)))) {
      const annotation = annotationOf(rest);
      annotation.edits.push(...edits.filter(({ id }) => !annotation.edits.some((each) => each.id === id)));
      annotation.needsMask = true;
    }
    names.forEach((name) => localStorage.removeItem(name));
  } catch {
    // The storage is forbidden, so nothing can have been left in it.
  }
  changed();
  unsaved().forEach((each) => each.send());
}

addEventListener("beforeunload", (event) => unsaved().some((each) => each.edits.length) && event.preventDefault());
