// The pen: its tool, label and size.
import { get } from "./api.js";
import { button, fill, h, section, swatch, toggles } from "./dom.js";
import { prefer, session } from "./session.js";

const TOOLS = { scribble: "Scribble", brush: "Brush", eraser: "Eraser" };
const ADVICE = {
  scribble: "Draw inside each region, and the rest is filled in.",
  brush: "Paints exactly where you draw, over the fill.",
  eraser: "Removes scribbles and paint, and the fill returns.",
};

const CORRECTING = { brush: "Paints over the existing mask.", eraser: "Clears the mask to None, which is label 0." };

export function toolbox(repaint) {
  const pen = { label: 1, size: 5, opacity: 0.5, ...session.preferences.pen, tool: "scribble" };
  const box = { pen, colours: [] };
  const offered = new Set([0, 1, 2, 3]);
  let correcting = false;
  const set = (changes) => {
    prefer({ pen: Object.assign(pen, changes) });
    advice.textContent = (correcting ? CORRECTING : ADVICE)[pen.tool];
    [...labels.children].forEach((each) => (each.ariaPressed = Number(each.value) === pen.label));
    size.value = pen.size;
    repaint();
  };
  const slider = (key, name, range) =>
    h("input", {
      type: "range",
      ...range,
      value: pen[key],
      ariaLabel: name,
      oninput: (event) => set({ [key]: event.target.valueAsNumber }),
    });
  const [advice, labels] = [h("p.quiet"), h("div.row", { role: "group", ariaLabel: "Label" })];
  const size = slider("size", "Size", { min: 1, max: 200 });
  const opacity = slider("opacity", "Opacity of the mask", { min: 0, max: 1, step: 0.05 });
  const tools = toggles("Tool", TOOLS, pen.tool, (tool) => set({ tool }));

  /** Offer these labels too. */
  box.offer = async (wanted) => {
    for (const label of [pen.label, ...wanted]) offered.add(label);
    if (offered.size === labels.children.length) return;
    const sorted = [...offered].sort((one, other) => one - other);
    const { colours } = await get("colours", { count: sorted.at(-1) + 1 });
    if (sorted.length < offered.size) return;
    box.colours = colours;
    const choice = (label) =>
      button([swatch(colours[label]), label || "None"], () => set({ label }), {
        ariaLabel: `Label ${label}`,
        value: label,
      });
    fill(labels, sorted.map(choice));
    set({});
  };
  /** While a mask is corrected, nothing is filled in, so there is no scribble. */
  box.correct = (now) => {
    const ended = correcting && !now;
    tools.firstChild.disabled = correcting = now;
    tools.choose(now && pen.tool === "scribble" ? "brush" : ended ? "scribble" : pen.tool);
  };
  const choose = (label) => (set({ label }), box.offer([label]));
  /** Take one of a mask's own labels, or a mask of 0 and 255 would be corrected with 1. */
  box.adopt = (own) => own.includes(pen.label) || set({ label: own.find(Boolean) ?? pen.label });
  const add = () => choose(Array.from({ length: offered.size + 1 }).findIndex((_, label) => !offered.has(label)));
  const resize = (factor, by) => () => set({ size: Math.min(Math.max(Math.round(pen.size * factor + by), 1), 200) });
  box.keys = { a: add, "[": resize(0.8, -0.5), "]": resize(1.25, 0.5) };
  Object.keys(TOOLS).forEach((tool, index) => (box.keys[tool[0]] = () => tools.children[index].click()));
  for (let label = 0; label < 10; label++) box.keys[label] = () => choose(label);
  box.sections = [
    section(
      "Tool",
      tools,
      advice,
      h("div.field", {}, "Size", size),
      h("div.field", {}, "Opacity of the mask", opacity),
    ),
    section("Label", labels, h("div", {}, button("Add a label", add, { title: "Add a label (A)" }))),
  ];
  return box;
}
