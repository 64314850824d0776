// What the labels of the picture's folder mean.
import { h, section, select } from "./dom.js";

const TASKS = [
  [null, "Judge by the labels"],
  ["binary", "Object and background"],
  ["semantic", "Classes"],
  ["instance", "Separate objects"],
  ["partition", "Regions"],
];
const SENTENCES = {
  binary: "One object.",
  semantic: "Each label is a class.",
  instance: "Each label is one object.",
  partition: "Labels only tell regions apart.",
};

/** `choose(task)` tells the server, and resolves to what `show` takes. */
export function meaningPanel(choose) {
  const words = h("p.quiet", { role: "status", ariaLabel: "Meaning" });
  const fail = (error) => (words.textContent = error.message);
  const list = select("Labels in this folder", TASKS, null, (task) => choose(task).then(show, fail));
  function show({ chosen, stated }) {
    list.selectedIndex = TASKS.findIndex(([task]) => task === chosen);
    const background = stated?.background == null ? "" : `The background is ${stated.background || "None"}.`;
    words.textContent = stated ? `${SENTENCES[stated.task] ?? ""} ${background}` : "Each mask states this for scoring.";
  }
  return { element: section("Labels in this folder", list, words), show };
}
