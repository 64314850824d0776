// Which mask is worked on: its file, its annotator, and whether the work starts from it.
import { annotatorChoice, fill, h, labelled, section, select } from "./dom.js";

/** A file with its folder, and with as many more as tell it from the others: a truth from its prediction. */
export function shortPath(path, others) {
  const end = (each, count) => each.split(/[/\\]/).slice(-count).join("/");
  const rivals = others.filter((other) => other && other !== path);
  let count = 2;
  while (count < path.length && rivals.some((other) => end(other, count) === end(path, count))) count++;
  return end(path, count);
}

export function originPanel({ onfile, onannotator, onstart }) {
  const start = h("input", { type: "checkbox", onchange: () => onstart(start.checked) });
  const [files, annotators, starting] = [h("div.stack"), h("div.stack"), labelled("Start from it", start)];
  const element = section("Existing mask", files, annotators, starting);
  const update = () => (element.hidden = starting.hidden && !files.firstChild && !annotators.firstChild);
  starting.hidden = element.hidden = true;
  let annotatorsShown = null;
  return {
    element,
    /** A choice whose path is null is the mask in the folder truth. */
    offerFiles({ choices, chosen }) {
      const paths = choices.map(({ path }) => path);
      const options = paths.map((path) => [path, path ? shortPath(path, paths) : "A new file in truth"]);
      const choose = (path) => onfile(choices[paths.indexOf(path)]);
      fill(files, paths.some(Boolean) && ["Save to", select("Save to", options, chosen, choose)]);
      update();
    },
    offerAnnotators(count, chosen) {
      if (`${count} ${chosen}` === annotatorsShown) return;
      annotatorsShown = `${count} ${chosen}`;
      fill(annotators, annotatorChoice(count, chosen, onannotator));
      update();
    },
    offerStart(offered, correcting) {
      start.checked = correcting;
      starting.hidden = !offered;
      update();
    },
  };
}
