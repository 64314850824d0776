// Edits of a drawing. The server applies them by the same rules, in `AnnotationFile.apply`.

export const newEdit = (action, details) => ({ id: crypto.randomUUID().slice(-12), action, ...details });

export const settingsOf = ({ segmenter, parameters, correcting, annotator }) => ({
  segmenter,
  parameters,
  correcting,
  annotator,
});

/** Returns the drawing after these edits. */
export const edited = (drawing, edits) => edits.reduce(apply, drawing);

function apply(drawing, { action, stroke, settings }) {
  const { strokes, undone } = drawing;
  switch (action) {
    case "add":
      return { ...drawing, strokes: [...strokes, stroke], undone: [] };
    case "redo":
      return { ...drawing, strokes: [...strokes, stroke], undone: withoutLast(undone, stroke) };
    case "undo": {
      const left = withoutLast(strokes, stroke);
      return left.length < strokes.length ? { ...drawing, strokes: left, undone: [...undone, stroke] } : drawing;
    }
    case "restart":
      return { ...drawing, strokes: [], undone: [] };
    default:
      return action === "begin" && strokes.length ? drawing : { ...drawing, ...settings };
  }
}

function withoutLast(strokes, stroke) {
  const text = ({ tool, label, size, points }) => `${tool} ${label} ${size} ${points}`;
  const wanted = text(stroke);
  const index = strokes.findLastIndex((each) => text(each) === wanted);
  return index < 0 ? strokes : strokes.toSpliced(index, 1);
}
