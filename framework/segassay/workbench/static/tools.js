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

export function toolbox(repaint) {
  const pen = { tool: "scribble", label: 1, size: 5, opacity: 0.5, ...session.preferences.pen };
  const box = { pen, colours: [] };
  const set = (changes) => {
    prefer({ pen: Object.assign(pen, changes) });
    advice.textContent = ADVICE[pen.tool];
    [...labels.children].forEach((each, label) => (each.ariaPressed = label === pen.label));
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

  /** Offer at least the labels up to `highest`. */
  box.offer = async (highest) => {
    if (highest < box.colours.length) return;
    const { colours } = await get("colours", { count: highest + 1 });
    if (colours.length < box.colours.length) return;
    box.colours = colours;
    const choice = (colour, label) =>
      button([swatch(colour), label || "None"], () => set({ label }), { ariaLabel: `Label ${label}` });
    fill(labels, colours.map(choice));
    set({});
  };
  const choose = (label) => (set({ label }), box.offer(label));
  const add = () => choose(box.colours.length);
  const resize = (factor, by) => () => set({ size: Math.min(Math.max(Math.round(pen.size * factor + by), 1), 200) });
  box.keys = { a: add, "[": resize(0.8, -0.5), "]": resize(1.25, 0.5) };
  for (const tool of Object.keys(TOOLS)) box.keys[tool[0]] = () => tools.choose(tool);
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
