// Pictures side by side, with one zoom and pan for them all.
import { isCancelled } from "./api.js";
import { drawPicture, painter } from "./canvas.js";
import { button, fill, h } from "./dom.js";

const MOST_ZOOM = 200;
const clamp = (value, low, high) => Math.min(Math.max(Number(value) || low, low), high);

/** Edits `page.state.zoom`: the factor, and the centre in shares of the picture. */
export class Stage {
  /** The pixel under the mouse, or under the keyboard's cursor. */
  pointer = null;
  onpoint = () => {};
  onpick = () => {};
  /** If set, the main button draws: it is called with "start", "move" or "end". */
  ondraw = null;

  constructor(titles, page) {
    this.page = page;
    page.declare({ zoom: [1, 0.5, 0.5] });
    this.panes = titles.map((title) => new Pane(this, title, page.signal));
    page.watch(["zoom"], () => this.repaint());
    this.element = h(
      "div.stage",
      {},
      this.panes.map((pane) => pane.element),
    );
    const columns = titles.length <= 3 ? titles.length : Math.min(4, Math.ceil(Math.sqrt(titles.length)));
    this.element.style.gridTemplateColumns = `repeat(${columns}, minmax(0, 1fr))`;
    this.keys = { "+": () => this.scale(1.5), "=": () => this.scale(1.5), "-": () => this.scale(1 / 1.5), f: this.fit };
    this.controls = h(
      "div.group.push",
      {},
      button("−", this.keys["-"], { ariaLabel: "Zoom out", title: "Zoom out (−)" }),
      button("Fit", this.fit, { title: "Show the whole picture (F)" }),
      button("+", this.keys["+"], { ariaLabel: "Zoom in", title: "Zoom in (+)" }),
    );
  }

  get zoom() {
    return clamp(this.page.state.zoom[0], 1, MOST_ZOOM);
  }

  get centre() {
    return [1, 2].map((index) => clamp(this.page.state.zoom[index], 0, 1));
  }

  fit = () => this.scale(0);

  /** Zoom, keeping still the point `about`, given in shares of the picture. */
  scale(factor, about = this.centre) {
    const zoom = clamp(this.zoom * factor, 1, MOST_ZOOM);
    const centre = this.centre.map((now, axis) => about[axis] + ((now - about[axis]) * this.zoom) / zoom);
    this.moveTo(zoom === 1 ? [0.5, 0.5] : centre, zoom);
  }

  moveTo(centre, zoom = this.zoom) {
    const values = [zoom, ...centre.map((share) => clamp(share, 0, 1))];
    this.page.set({ zoom: values.map((value) => Number(value.toFixed(6))) });
  }

  point(pixel) {
    this.pointer = pixel;
    this.onpoint(pixel);
    this.repaint();
  }

  repaint() {
    for (const pane of this.panes) pane.repaint();
  }
}

class Pane {
  bitmap = null;
  /** Paints over the picture, in its pixels. */
  overlay = () => {};
  #drag = null;

  constructor(stage, title, signal) {
    this.stage = stage;
    this.canvas = h("canvas", { tabIndex: 0, role: "img", ariaLabel: title });
    this.title = h("span.title", {}, title);
    this.note = h("span.quiet");
    this.message = h("div.message.card.row", { role: "status" });
    this.waiting = h("span");
    this.stopButton = button("Stop");
    const caption = h("figcaption.row.spread", {}, this.title, this.note);
    this.element = h("figure.pane.card", {}, caption, this.canvas, this.message);
    this.repaint = painter(this.canvas, signal, (context) => this.#paint(context));
    this.#listen();
    this.busy("Loading…");
  }

  show(bitmap) {
    if (bitmap !== this.bitmap) this.bitmap?.close();
    this.bitmap = bitmap;
    this.element.dataset.state = "ready";
    this.repaint();
  }

  get ready() {
    return this.element.dataset.state === "ready";
  }

  /** With `stop`, there is a button that calls it. The button stays the same element, so that no click is lost. */
  busy(text, stop) {
    const { waiting, stopButton } = this;
    waiting.textContent = text;
    Object.assign(stopButton, { hidden: !stop, onclick: () => stop().catch((error) => this.fail(error)) });
    if (this.element.dataset.state !== "busy") fill(this.message, h("div.spinner"), waiting, stopButton);
    this.element.dataset.state = "busy";
  }

  fail(error, retry) {
    if (isCancelled(error)) return;
    // The same failure keeps its elements, so that a click on its button is not lost.
    const same = this.element.dataset.state === "failed" && this.message.firstChild.textContent === error.message;
    if (same && retry) return void (this.retry = retry);
    this.retry = retry;
    this.element.dataset.state = "failed";
    fill(
      this.message,
      h("span.bad", { role: "alert" }, error.message),
      retry && button("Try again", () => this.retry()),
    );
  }

  get #size() {
    return [this.bitmap.width, this.bitmap.height];
  }

  /** Screen pixels for each of the picture's, and where its corner lies. */
  get #layout() {
    const room = [this.canvas.clientWidth, this.canvas.clientHeight];
    const scale = this.stage.zoom * Math.min(...room.map((side, axis) => side / this.#size[axis]));
    return { scale, corner: room.map((side, axis) => side / 2 - this.stage.centre[axis] * this.#size[axis] * scale) };
  }

  #pixel({ offsetX, offsetY }) {
    const { scale, corner } = this.#layout;
    return [offsetX, offsetY].map((offset, axis) => Math.floor((offset - corner[axis]) / scale));
  }

  #inside(pixel) {
    return pixel.every((at, axis) => at >= 0 && at < this.#size[axis]) ? pixel : null;
  }

  #paint(context) {
    if (!this.bitmap) return;
    const { scale, corner } = this.#layout;
    context.translate(...corner);
    context.scale(scale, scale);
    drawPicture(context, this.bitmap, scale);
    this.overlay(context, scale);
    if (this.stage.pointer && !this.stage.ondraw) ring(context, this.stage.pointer, 4 / scale, scale);
  }

  #listen() {
    const { canvas, stage } = this;
    const on = (name, handle) => canvas.addEventListener(name, (event) => this.bitmap && handle(event));
    on("wheel", (event) => {
      event.preventDefault();
      const about = this.#pixel(event).map((at, axis) => (at + 0.5) / this.#size[axis]);
      stage.scale(Math.exp(-event.deltaY / 400), about);
    });
    on("contextmenu", (event) => event.preventDefault());
    on("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      const drawing = stage.ondraw && event.button === 0 && !event.shiftKey;
      this.#drag = { drawing, from: [event.clientX, event.clientY], centre: stage.centre, moved: false };
      if (drawing) stage.ondraw("start", this.#pixel(event));
    });
    on("pointermove", (event) => {
      const drag = this.#drag;
      if (drag?.drawing) stage.ondraw("move", this.#pixel(event));
      else if (drag) {
        const shift = [event.clientX - drag.from[0], event.clientY - drag.from[1]];
        drag.moved ||= Math.hypot(...shift) > 3;
        const share = (axis) => shift[axis] / this.#layout.scale / this.#size[axis];
        if (drag.moved) stage.moveTo(drag.centre.map((start, axis) => start - share(axis)));
      }
      stage.point(this.#inside(this.#pixel(event)));
    });
    on("lostpointercapture", () => {
      if (this.#drag?.drawing) stage.ondraw("end");
      this.#drag = null;
    });
    on("pointerup", (event) => {
      const pixel = this.#inside(this.#pixel(event));
      if (pixel && this.#drag && !this.#drag.drawing && !this.#drag.moved) stage.onpick(pixel);
    });
    on("pointerleave", () => stage.point(null));
    on("keydown", (event) => this.#key(event));
    on("blur", () => this.#drag?.keyboard && this.#key({ key: "Enter", preventDefault() {} }));
  }

  /** Shift and an arrow move a cursor. Enter picks there, or puts the pen down or up. */
  #key(event) {
    const { stage } = this;
    const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    const here = stage.pointer ?? stage.centre.map((share, axis) => Math.floor(share * (this.#size[axis] - 1)));
    if (way && event.shiftKey) {
      const step = Math.ceil(10 / this.#layout.scale);
      stage.point(this.#inside(here.map((at, axis) => at + way[axis] * step)) ?? here);
      if (stage.zoom > 1) stage.moveTo(stage.pointer.map((at, axis) => at / this.#size[axis]));
      if (this.#drag?.drawing) stage.ondraw("move", stage.pointer);
    } else if (event.key === "Enter" && stage.ondraw) {
      stage.ondraw(this.#drag ? "end" : "start", here);
      this.#drag = this.#drag ? null : { drawing: true, keyboard: true };
    } else if (event.key === "Enter") stage.onpick(here);
    else return;
    event.preventDefault();
  }
}

/** A circle that shows on any ground. */
export function ring(context, [x, y], radius, scale) {
  context.beginPath();
  context.arc(x + 0.5, y + 0.5, radius, 0, 2 * Math.PI);
  for (const [style, width] of [
    ["#000", 3],
    ["#fff", 1.5],
  ]) {
    Object.assign(context, { strokeStyle: style, lineWidth: width / scale });
    context.stroke();
  }
}
