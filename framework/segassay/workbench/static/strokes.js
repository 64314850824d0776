// Painting the strokes of a drawing over its picture.

const sheet = new OffscreenCanvas(1, 1);

/** They go on a sheet of their own, so that the eraser takes strokes away and leaves the picture. */
export function paintStrokes(target, strokes, colours, scale) {
  const { width, height } = target.canvas;
  if (sheet.width !== width || sheet.height !== height) Object.assign(sheet, { width, height });
  const context = sheet.getContext("2d");
  context.reset();
  context.setTransform(target.getTransform());
  context.translate(0.5, 0.5);
  context.lineCap = context.lineJoin = "round";
  for (const { tool, label, size, points, wet } of strokes) {
    context.beginPath();
    context.moveTo(points[0][0] - 0.01, points[0][1]);
    for (const point of points) context.lineTo(...point);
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
  target.drawImage(sheet, 0, 0);
  target.restore();
}
