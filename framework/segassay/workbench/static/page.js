// The state of the screen that is shown. The URL holds all of it, so reload, Back and a copied address restore it.
import { get, latest, post, query } from "./api.js";

// Browsers ignore or refuse more than about 200 changes of the URL in ten seconds.
const [QUICK_WRITES, WINDOW_MILLISECONDS, SLOW_WRITE_MILLISECONDS] = [80, 10_000, 150];
let recentWrites = [];

/**
 * One visit to a screen. Its controls call `set`, and its parts `watch` or `follow` the keys that they show.
 *
 *     const state = page.declare({ item: "", view: "labels" });
 *     page.follow(["view"], async (request, { item, view }) => pane.show((await request.get(…)).bitmap));
 *     page.set({ view: "errors" });
 */
export class Page {
  state = {};
  #defaults = {};
  #watchers = [];
  #jobs = [];
  #timer = null;

  /** `signal` aborts when the user leaves. */
  constructor(signal) {
    const [screen, values] = location.hash.slice(2).split("?");
    this.screen = screen;
    this.signal = signal;
    this.given = new URLSearchParams(values);
    this.hash = location.hash;
    // A write that was put off must reach the history before a link leads away.
    addEventListener("click", () => this.#flush(), { signal, capture: true });
  }

  /**
   * Add keys to the state, with values from the URL or else these defaults, and return the whole state.
   * A key whose default is a string or undefined holds text. Any other holds JSON.
   */
  declare(defaults) {
    for (const [key, usual] of Object.entries(defaults)) {
      if (key in this.#defaults) continue;
      this.#defaults[key] = usual;
      this.state[key] = parse(this.given.get(key), usual);
    }
    return this.state;
  }

  /** Change the state. Give a new object or array in place of changing the old one. */
  set(changes) {
    const changed = Object.keys(changes).filter((key) => !same(changes[key], this.state[key]));
    if (!changed.length || this.signal.aborted) return;
    Object.assign(this.state, changes);
    this.#write();
    for (const { keys, notify } of this.#watchers) if (keys.some((key) => changed.includes(key))) notify();
  }

  /** Call `show(state)` now, and after each change of one of `keys`. */
  watch(keys, show) {
    this.#watchers.push({ keys, notify: () => show(this.state) });
    show(this.state);
  }

  /** Like `watch`, for a `job(request, state)` that asks the server. Returns a function that runs it again. */
  follow(keys, job) {
    const run = latest(this.signal, (request) => job(request, { ...this.state }));
    this.#jobs.push(run);
    this.watch(keys, () => run());
    return () => run();
  }

  /** Resolves once everything that follows the state has caught up with it. */
  async settled() {
    while (this.#jobs.some((job) => job.finished())) await Promise.all(this.#jobs.map((job) => job.finished()));
  }

  get = (route, values) => get(route, values, this.signal);
  post = (route, body) => post(route, body, this.signal);

  /** The URL of this screen with some of its state changed. It starts unzoomed and at the top. */
  link(changes = {}) {
    const { zoom, scroll } = this.#defaults;
    return this.#address({ ...this.state, zoom, scroll, ...changes });
  }

  #address(state) {
    const unusual = Object.entries(state).filter(([key, value]) => value != null && !same(value, this.#defaults[key]));
    const written = unusual.map(([key, value]) => [key, typeof value === "string" ? value : JSON.stringify(value)]);
    // Keys of parts that are not built yet stay as they came.
    const undeclared = [...this.given].filter(([key]) => !(key in state));
    return `#/${this.screen}?${query(Object.fromEntries([...written, ...undeclared]))}`;
  }

  #write() {
    recentWrites = recentWrites.filter((time) => performance.now() - time < WINDOW_MILLISECONDS);
    this.#timer ??= setTimeout(() => this.#flush(), SLOW_WRITE_MILLISECONDS);
    if (recentWrites.length < QUICK_WRITES) this.#flush();
  }

  #flush() {
    if (this.#timer === null) return;
    clearTimeout(this.#timer);
    this.#timer = null;
    if (this.signal.aborted || location.hash !== this.hash) return; // The user has just gone elsewhere.
    history.replaceState(null, "", this.#address(this.state));
    this.hash = location.hash;
    recentWrites.push(performance.now());
  }
}

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** A value that was mistyped in the URL gives way to the default. */
function parse(text, usual) {
  if (text === null) return structuredClone(usual);
  if (usual === undefined || typeof usual === "string") return text;
  try {
    const value = JSON.parse(text);
    if (usual === null || value?.constructor === usual.constructor) return value;
  } catch {
    // As for a value of the wrong type.
  }
  return structuredClone(usual);
}
