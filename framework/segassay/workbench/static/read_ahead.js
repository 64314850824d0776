// A video's frames, read ahead in the direction of the last step, so that decoding overlaps with painting.

const AHEAD = 3;

/** Returns a function like `fetchFrame`. `count` gives the number of frames, once that is known. */
export function readAhead(fetchFrame, count, signal) {
  const coming = new Map();
  let last = NaN;
  const drop = (frame) => {
    coming.get(frame).then((made) => made?.bitmap.close());
    coming.delete(frame);
  };
  signal.addEventListener("abort", () => [...coming.keys()].forEach(drop));

  return (frame) => {
    const early = coming.get(frame);
    coming.delete(frame);
    const made = early ? early.then((found) => found ?? fetchFrame(frame)) : fetchFrame(frame);
    const way = Math.abs(frame - last) <= AHEAD ? Math.sign(frame - last) : 0;
    last = frame;
    const next = Array.from({ length: way ? AHEAD : 0 }, (_, index) => frame + way * (index + 1));
    const wanted = next.filter((each) => each >= 0 && each < count());
    [...coming.keys()].filter((each) => !wanted.includes(each)).forEach(drop);
    // One after the other, as a decoder reads them. A failure shows only if that frame is asked for.
    let before = made;
    for (const each of wanted) {
      const fetchIfWanted = () => (coming.has(each) || each === last ? fetchFrame(each) : null);
      if (!coming.has(each)) coming.set(each, before.then(fetchIfWanted).catch(() => null));
      before = coming.get(each);
    }
    return made;
  };
}
