// A video's shots, the frames that are done, the selected range and the current frame.
import { get } from "./api.js";
import { colour, painter } from "./canvas.js";
import { button, count, h } from "./dom.js";

export class Timeline {
  facts = null;
  done = [];
  range = null;

  constructor(frame, signal, onseek) {
    Object.assign(this, { frame, onseek });
    this.canvas = h("canvas", { ariaHidden: true });
    this.box = h("input", { type: "number", min: 0, value: frame, ariaLabel: "Frame" });
    this.box.onchange = () => this.seek(Math.round(this.box.value));
    this.note = h("span.quiet", {}, "Finding shots…");
    const step = (by) => (event) => this.seek(this.frame + by * (event.ctrlKey ? 10 : 1));
    const last = () => this.facts && this.seek(Infinity);
    this.keys = { ArrowLeft: step(-1), ArrowRight: step(1), Home: () => this.seek(0), End: last };
    Object.assign(this.keys, { "Ctrl+ArrowLeft": step(-1), "Ctrl+ArrowRight": step(1) });
    const back = button("‹", step(-1), { ariaLabel: "Previous frame", title: "Previous frame (←)" });
    const on = button("›", step(1), { ariaLabel: "Next frame", title: "Next frame (→)" });
    this.element = h("div.timeline.card.row", {}, h("div.group", {}, back, this.box, on), this.canvas, this.note);
    this.repaint = painter(this.canvas, signal, (...values) => this.facts && this.#paint(...values));
    this.canvas.onpointerdown = this.canvas.onpointermove = (event) => {
      if (!event.buttons || !this.facts) return;
      this.canvas.setPointerCapture(event.pointerId);
      this.seek(Math.floor((event.offsetX / this.canvas.clientWidth) * this.facts.count));
    };
  }

  load(item) {
    get("timeline", { item }).then(
      (facts) =>
        this.describe(facts, facts.damage ?? `${count(facts.count, "frame")}, ${count(facts.cuts.length + 1, "shot")}`),
      (error) => this.describe(null, error.message),
    );
    return this;
  }

  describe(facts, note) {
    this.facts = facts;
    this.note.textContent = note;
    this.repaint();
  }

  seek(wanted) {
    const frame = (this.box.value = Math.max(0, Math.min(wanted, (this.facts?.count ?? Infinity) - 1)));
    if (frame === this.frame) return;
    this.frame = frame;
    this.repaint();
    this.onseek(frame);
  }

  #paint(context, width, height) {
    const { count: frames, cuts, numbers } = this.facts;
    const x = (frame) => (frame / frames) * width;
    const bar = (from, to, top, tall, gap = 0) => context.fillRect(x(from), top, Math.max(x(to - from) - gap, 1), tall);
    context.fillStyle = colour("line");
    [0, ...cuts].forEach((start, index) => bar(start, cuts[index] ?? frames, 4, height - 14, 3));
    if (this.range) {
      Object.assign(context, { fillStyle: colour("accent"), globalAlpha: 0.35 });
      bar(this.range[0], Math.min(this.range[1] + 1, frames), 4, height - 14);
    }
    Object.assign(context, { fillStyle: colour("good"), globalAlpha: 1 });
    const positions = numbers && new Map(numbers.map((each, position) => [each, position]));
    for (const each of this.done) {
      const position = positions ? positions.get(each) : each;
      bar(position, position + 1, height - 7, 5, -0.5);
    }
    context.fillStyle = colour("text");
    context.fillRect(x(this.frame + 0.5) - 1, 0, 2, height);
  }
}
