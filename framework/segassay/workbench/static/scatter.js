// A scatter plot whose points lead to their items.
import { colour, painter } from "./canvas.js";
import { h, number } from "./dom.js";

const MARGIN = { left: 62, right: 16, top: 10, bottom: 44 };
const REACH = 12;
const HINT = "Click a point to open its item.";

export function scatterPlot(signal, open) {
  const canvas = h("canvas", { role: "img", ariaLabel: "Scatter plot" });
  const readout = h("p.readout.quiet", {}, "Loading…");
  let data = null;
  let toScreen = null;

  const repaint = painter(canvas, signal, (context, width, height) => {
    if (!data?.items.length) return;
    const spans = data.diagonal ? Array(2).fill(span(data.x.concat(data.y))) : [span(data.x), span(data.y)];
    const ends = [
      [MARGIN.left, width - MARGIN.right],
      [height - MARGIN.bottom, MARGIN.top],
    ];
    const [x, y] = (toScreen = spans.map(({ low, high }, axis) => {
      const [from, to] = ends[axis];
      return (value) => from + ((value - low) / (high - low)) * (to - from);
    }));
    const line = (...points) => (
      context.beginPath(),
      points.forEach((point) => context.lineTo(...point)),
      context.stroke()
    );
    Object.assign(context, { strokeStyle: colour("line"), fillStyle: colour("quiet"), font: "12px system-ui" });
    Object.assign(context, { textAlign: "right", textBaseline: "middle" });
    for (const tick of spans[1].ticks) {
      line([ends[0][0], y(tick)], [ends[0][1], y(tick)]);
      context.fillText(tick, MARGIN.left - 8, y(tick));
    }
    context.textAlign = "center";
    for (const tick of spans[0].ticks) {
      line([x(tick), ends[1][0]], [x(tick), ends[1][1]]);
      context.fillText(tick, x(tick), ends[1][0] + 14);
    }
    context.fillText(data.across, (MARGIN.left + width) / 2, height - 8);
    context.rotate(-Math.PI / 2);
    context.fillText(data.up, -ends[1][0] / 2, 8);
    context.rotate(Math.PI / 2);
    context.strokeStyle = colour("quiet");
    if (data.diagonal) line([ends[0][0], ends[1][0]], [ends[0][1], ends[1][1]]);
    const crowded = data.items.length > 2000;
    Object.assign(context, { fillStyle: colour("accent"), globalAlpha: crowded ? 0.3 : 0.85 });
    data.x.forEach((across, index) => {
      if (crowded) return context.fillRect(x(across) - 1, y(data.y[index]) - 1, 2, 2);
      context.beginPath();
      context.arc(x(across), y(data.y[index]), 4.5, 0, 2 * Math.PI);
      context.fill();
    });
  });

  const nearest = ({ offsetX, offsetY }) => {
    let [found, least] = [-1, REACH];
    if (!toScreen) return found;
    data.x.forEach((across, index) => {
      const distance = Math.hypot(toScreen[0](across) - offsetX, toScreen[1](data.y[index]) - offsetY);
      if (distance < least) [found, least] = [index, distance];
    });
    return found;
  };
  canvas.onpointermove = (event) => {
    const at = nearest(event);
    canvas.style.cursor = at < 0 ? "" : "pointer";
    if (toScreen)
      readout.textContent = at < 0 ? HINT : `${data.items[at]}: ${number(data.y[at])} against ${number(data.x[at])}`;
  };
  canvas.onclick = (event) => nearest(event) >= 0 && open(data.items[nearest(event)]);
  const show = (points) => {
    [data, toScreen] = [points, null];
    readout.textContent = data.items.length ? HINT : "No item has both values.";
    repaint();
  };
  return { elements: [canvas, readout], show, fail: (error) => (readout.textContent = error.message) };
}

/** A stretch that holds the values, from one round number to another. */
function span(values) {
  const [least, most] = [Math.min, Math.max].map((pick) => values.reduce((one, other) => pick(one, other)));
  const rough = (most - least || Math.abs(most) || 1) / 6;
  const step = [1, 2, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough);
  const first = Math.floor(least / step);
  const length = Math.max(Math.ceil(most / step) - first, 1) + 1;
  const ticks = Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(12)));
  return { low: ticks[0], high: ticks.at(-1), ticks };
}
