// Painting the strokes of a drawing over its picture.

const layer = new OffscreenCanvas(1, 1);

/** A pen of even size has its centre at the pixel's lower right corner, as on the server. */
export const penCentre = (pixel, size) => pixel.map((at) => (size % 2 ? at : at + 0.5));

/** A stroke that stays in the margin around the picture is no stroke. */
export function touchesPicture({ tool, points, size }, { width, height }) {
  if (tool === "box") {
    const [from, to] = [points[0], points.at(-1)];
    const spans = (side, axis) => Math.max(from[axis], to[axis]) >= 0 && Math.min(from[axis], to[axis]) < side;
    return from[0] !== to[0] && from[1] !== to[1] && [width, height].every(spans);
  }
  const touches = (pixel) => {
    const [x, y] = penCentre(pixel, size);
    return Math.hypot(Math.max(-x, 0, x - width + 1), Math.max(-y, 0, y - height + 1)) <= size / 2;
  };
  return points.some((to, index) => {
    const from = points[index - 1] ?? to;
    const steps = Math.max(Math.abs(to[0] - from[0]), Math.abs(to[1] - from[1]), 1);
    const along = (_, step) => from.map((at, axis) => Math.round(at + ((to[axis] - at) * (step + 1)) / steps));
    return Array.from({ length: steps }, along).some(touches);
  });
}

function paintBox(context, points, colour, scale) {
  const [[left, top], [right, bottom]] = [points[0], points.at(-1)];
  context.globalCompositeOperation = "source-over";
  for (const [strokeStyle, width] of [
    ["#fff", 4],
    [`rgb(${colour ?? "0,0,0"})`, 2],
  ]) {
    Object.assign(context, { strokeStyle, lineWidth: width / scale }).strokeRect(left, top, right - left, bottom - top);
  }
}

/** They go on a layer of their own, so that the eraser takes strokes away and leaves the picture. */
export function paintStrokes(target, strokes, colours, scale) {
  const { width, height } = target.canvas;
  if (layer.width !== width || layer.height !== height) Object.assign(layer, { width, height });
  const context = layer.getContext("2d");
  context.reset();
  context.setTransform(target.getTransform());
  context.translate(0.5, 0.5);
  context.lineCap = context.lineJoin = "round";
  for (const { tool, label, size, points, wet } of strokes) {
    if (tool === "box") {
      paintBox(context, points, colours[label], scale);
      continue;
    }
    context.beginPath();
    const [x, y] = penCentre(points[0], size);
    context.moveTo(x - 0.01, y);
    for (const point of points) context.lineTo(...penCentre(point, size));
    // Once the mask holds a brush stroke, the stroke itself need not be seen.
    const visible = tool === "scribble" || (tool !== "eraser" && wet);
    context.globalCompositeOperation = visible ? "source-over" : "destination-out";
    const rim = tool === "scribble" ? [["#fff", size + 3 / scale]] : [];
    for (const [strokeStyle, lineWidth] of [...rim, [`rgb(${colours[label] ?? "0,0,0"})`, size]]) {
      Object.assign(context, { strokeStyle, lineWidth }).stroke();
    }
  }
  target.save();
  target.resetTransform();
  target.drawImage(layer, 0, 0);
  target.restore();
}
