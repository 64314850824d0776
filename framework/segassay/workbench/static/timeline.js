// A video's shots, the frames that are done, the selected range and the current frame.
import { isCancelled, sleep } from "./api.js";
import { colour, painter } from "./canvas.js";
import { button, count, h } from "./dom.js";

const FRAME_MILLISECONDS = 40;

/**
 * Edits `page.state.frame`, which is a frame's number, or null for the first frame.
 *
 * In a folder with 10.png, 20.png and 30.png, the frame with the number 20 has the position 1.
 */
export class Timeline {
  /** `count`, `cuts`, and `numbers` unless they are 0, 1, 2 and so on. */
  facts = null;
  /** The numbers of the frames to mark. */
  done = [];
  /** Whether only the frames that are `done` can be visited. */
  onlyDone = false;
  /** The first and last number of a selected range. */
  range = null;
  playing = false;

  constructor(page, { numbers = null, unit = "frame" } = {}) {
    this.page = page;
    page.declare({ frame: null });
    this.canvas = h("canvas", { ariaHidden: true });
    this.box = h("input", { type: "number", min: 0, ariaLabel: unit[0].toUpperCase() + unit.slice(1) });
    this.box.onchange = () => this.#goToTyped();
    this.note = h("span.quiet", {}, "Finding shots…");
    const step = (by) => (event) => this.seek(this.position + by * (event.ctrlKey ? 10 : 1));
    const back = button("‹", step(-1), { ariaLabel: `Previous ${unit}`, title: `Previous ${unit} (←)` });
    const on = button("›", step(1), { ariaLabel: `Next ${unit}`, title: `Next ${unit} (→)` });
    this.playButton = button("Play", () => this.#playOrPause(), { className: "play", title: "Play or pause (Space)" });
    this.keys = {
      ArrowLeft: step(-1),
      ArrowRight: step(1),
      "Ctrl+ArrowLeft": step(-1),
      "Ctrl+ArrowRight": step(1),
      Home: () => this.seek(0),
      End: () => this.facts && this.seek(Infinity),
      " ": () => this.#playOrPause(),
    };
    const controls = [this.playButton, h("div.group", {}, back, this.box, on)];
    this.element = h("div.timeline.card.row", {}, controls, this.canvas, this.note);
    this.repaint = painter(this.canvas, page.signal, (...values) => this.facts && this.#paint(...values));
    this.canvas.onpointerdown = this.canvas.onpointermove = (event) => {
      if (!event.buttons || !this.facts) return;
      this.canvas.setPointerCapture(event.pointerId);
      this.seek(Math.floor((event.offsetX / this.canvas.clientWidth) * this.facts.count), 0);
    };
    if (numbers) this.describe({ count: numbers.length, numbers, cuts: [] }, count(numbers.length, unit));
    page.watch(["frame"], () => this.#showFrame());
  }

  get position() {
    return this.positionOf(this.page.state.frame);
  }

  get number() {
    return this.facts?.numbers?.[this.position] ?? this.position;
  }

  /** The position of the frame with this number, or else of the next one, or else of the last. */
  positionOf(number) {
    const wanted = Math.max(Math.round(number) || 0, 0);
    const position = this.facts?.numbers?.findIndex((each) => each >= wanted) ?? wanted;
    return Math.min(position < 0 ? Infinity : position, this.#last);
  }

  get #last() {
    return (this.facts?.count ?? Infinity) - 1;
  }

  /** Ask the server for a video's length and shots. */
  load(item) {
    const described = (facts) => `${count(facts.count, "frame")}, ${count(facts.cuts.length + 1, "shot")}`;
    this.page.get("timeline", { item }).then(
      (facts) => this.describe(facts, facts.damage ?? described(facts)),
      (error) => isCancelled(error) || this.describe(this.facts, error.message),
    );
    return this;
  }

  describe(facts, note) {
    this.facts = facts;
    this.note.textContent = note;
    if (this.page.state.frame !== null) this.page.set({ frame: this.number });
    this.#showFrame();
  }

  /** Mark these frames. With `onlyDone`, go to the nearest of them, and pass over all others from now on. */
  mark(done, onlyDone) {
    Object.assign(this, { done, onlyDone });
    if (onlyDone && !done.includes(this.number)) this.seek(this.position, 0);
    this.repaint();
  }

  seek(wanted, direction = Math.sign(wanted - this.position)) {
    const position = this.#reachable(wanted, direction);
    if (position !== this.position) this.page.set({ frame: this.facts?.numbers?.[position] ?? position });
    this.#showFrame();
  }

  /** The position that can be visited in place of this one: the next in `direction`, or the nearest if that is 0. */
  #reachable(wanted, direction) {
    const position = Math.max(0, Math.min(wanted, this.#last));
    if (!this.onlyDone) return position;
    const number = this.facts?.numbers?.[position] ?? position;
    const before = this.done.findLast((each) => each <= number) ?? this.done[0];
    const after = this.done.find((each) => each >= number) ?? before;
    const forwards = direction ? direction > 0 : after - number <= number - before;
    return this.positionOf(forwards ? after : before);
  }

  get #atEnd() {
    return this.position === this.#reachable(Infinity, 1);
  }

  #showFrame() {
    this.box.value = this.number;
    this.playButton.disabled = !this.facts;
    this.repaint();
  }

  #goToTyped() {
    if (this.box.value === "") return this.#showFrame();
    // Going down from 20, the box's own arrow gives 19, which must lead to 10 and not back to 20.
    const position = this.positionOf(this.box.valueAsNumber);
    this.seek(position === this.position && this.box.valueAsNumber < this.number ? position - 1 : position);
  }

  /** Playing skips nothing: it waits until each frame is on screen with its result. */
  async #playOrPause() {
    const run = (this.playing = !this.playing && this.facts && Symbol());
    this.playButton.textContent = run ? "Pause" : "Play";
    if (!run) return;
    if (this.#atEnd) this.seek(0);
    while (true) {
      await Promise.all([this.page.settled(), sleep(FRAME_MILLISECONDS)]);
      if (this.playing !== run || this.page.signal.aborted) return;
      if (this.#atEnd) return this.#playOrPause();
      this.seek(this.position + 1);
    }
  }

  #paint(context, width, height) {
    const { count: frames, cuts, numbers } = this.facts;
    const x = (position) => (position / frames) * width;
    const bar = (from, to, top, tall, gap = 0) => context.fillRect(x(from), top, Math.max(x(to - from) - gap, 1), tall);
    context.fillStyle = colour("line");
    [0, ...cuts].forEach((start, index) => bar(start, cuts[index] ?? frames, 4, height - 14, 3));
    if (this.range) {
      Object.assign(context, { fillStyle: colour("accent"), globalAlpha: 0.35 });
      bar(this.positionOf(this.range[0]), this.positionOf(this.range[1]) + 1, 4, height - 14);
    }
    Object.assign(context, { fillStyle: colour("good"), globalAlpha: 1 });
    const positions = numbers && new Map(numbers.map((each, position) => [each, position]));
    for (const each of this.done) {
      const position = positions ? positions.get(each) : each;
      bar(position, position + 1, height - 7, 5, -0.5);
    }
    context.fillStyle = colour("text");
    context.fillRect(x(this.position + 0.5) - 1, 0, 2, height);
  }
}
