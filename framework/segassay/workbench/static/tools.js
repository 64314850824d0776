// The pen: its tool, label and size.
import { get } from "./api.js";
import { button, fill, h, section, swatch, toggles } from "./dom.js";
import { prefer, session } from "./session.js";

const TOOLS = { scribble: "Scribble", box: "Box", brush: "Brush", eraser: "Eraser", relabel: "Relabel", take: "Take" };
const KEYS = { s: "scribble", x: "box", b: "brush", e: "eraser", r: "relabel", t: "take" };
const ADVICE = {
  scribble: "Draw inside each region, and the rest is filled in. None marks the background.",
  brush: "Paints exactly where you draw, over the fill.",
  eraser: "Removes scribbles and paint, and the fill returns.",
};

const PROMPTING = {
  scribble: "Click an object. Click again to add to it, or with None to take away. A new label (A) begins another.",
  box: "Drag a box around an object. Each box begins another one.",
  brush: ADVICE.brush,
  eraser: "Removes clicks, paint, and any box whose outline you cross.",
};

const CORRECTING = {
  brush: "Paints over the existing mask.",
  eraser: "Clears the mask to None, which is label 0.",
  relabel: "Gives the label to each piece that you click or cross. None deletes it.",
  take: "Click an object to go on with its label.",
};

const MOST_LABELS = 65_535;

/**
 * Returns the `pen`, the label `colours`, the sidebar's `sections`, their shortcut `keys`, and ways to adapt them.
 * `onadd` is called when the user asks for a new label.
 */
export function createToolbox(repaint, onadd) {
  const pen = { label: 1, size: 5, opacity: 0.5, ...session.preferences.pen, tool: "scribble" };
  const toolbox = { pen, colours: [] };
  const offered = new Set([0, 1, 2, 3]);
  let suited = null; // The tools on offer, each with its advice.
  let painter = "brush"; // The tool to go back to after taking a label.
  let unlisted = false; // The mask holds labels between those on offer.
  let picked = false; // The user has chosen the pen's label for these masks.
  const set = (changes) => {
    prefer({ pen: Object.assign(pen, changes) });
    advice.textContent = suited[pen.tool];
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
  const tools = toggles("Tool", TOOLS, pen.tool, (tool) => {
    if (tool === "brush" || tool === "relabel") painter = tool;
    set({ tool });
  });
  const buttons = Object.fromEntries(Object.keys(TOOLS).map((tool, index) => [tool, tools.children[index]]));

  /** Offer these labels too. */
  toolbox.offer = async (wanted) => {
    for (const label of [pen.label, ...wanted]) offered.add(label);
    if (offered.size === labels.children.length) return;
    const sorted = [...offered].sort((one, other) => one - other);
    const { colours } = await get("colours", { count: sorted.at(-1) + 1 }).catch(() => ({}));
    if (!colours || sorted.length < offered.size) return;
    toolbox.colours = colours;
    const choice = (label) =>
      button([swatch(colours[label]), label || "None"], () => choose(label), {
        ariaLabel: `Label ${label}`,
        value: label,
      });
    fill(labels, sorted.map(choice));
    set({});
  };
  /** While a mask is corrected, nothing is filled in, so there is no scribble. Only prompts can be boxes. */
  toolbox.adapt = (correcting, takesPrompts) => {
    const filling = takesPrompts ? PROMPTING : ADVICE;
    const now = correcting ? CORRECTING : filling;
    if (now === suited) return;
    const ended = suited === CORRECTING;
    suited = now;
    fill(
      tools,
      Object.keys(suited).map((tool) => buttons[tool]),
    );
    const usual = correcting ? "brush" : "scribble";
    tools.choose(suited[pen.tool] && !ended ? pen.tool : usual);
  };
  const choose = (label) => {
    picked = true;
    set({ label });
    toolbox.offer([label]);
  };
  /**
   * Take one of a mask's own labels, or a mask of 0 and 255 would be corrected with 1.
   * None is not kept from the last picture's scribbles, or the brush would erase.
   * With `keepsPicked`, a label that the user has chosen stays, so that its track can go on in a frame that lacks it.
   */
  toolbox.adopt = (own, more, keepsPicked) => {
    unlisted = more;
    if (keepsPicked && picked && pen.label) return;
    if (!pen.label || !own.includes(pen.label)) set({ label: own.find(Boolean) ?? (pen.label || 1) });
  };
  toolbox.forgetPicked = () => (picked = false);
  toolbox.size = () => (["box", "relabel", "take"].includes(pen.tool) ? 1 : pen.size);
  toolbox.take = (label) => {
    choose(label);
    tools.choose(painter);
  };
  /** Choose a label that is not on offer. For a video, `used` lists the labels of all its frames. */
  toolbox.add = (used) => {
    const taken = new Set([...offered, ...(used ?? [])]);
    let label = unlisted && !used ? Math.max(...offered) : 0;
    while (taken.has(label)) label++;
    if (label > MOST_LABELS) throw new Error(`No label up to ${MOST_LABELS.toLocaleString("en")} is left to add.`);
    choose(label);
  };
  const resize = (factor, by) => () => set({ size: Math.min(Math.max(Math.round(pen.size * factor + by), 1), 200) });
  toolbox.keys = { a: onadd, "[": resize(0.8, -0.5), "]": resize(1.25, 0.5) };
  for (const [key, tool] of Object.entries(KEYS))
    toolbox.keys[key] = () => buttons[tool].isConnected && tools.choose(tool);
  for (let label = 0; label < 10; label++) toolbox.keys[label] = () => choose(label);
  toolbox.sections = [
    section(
      "Tool",
      tools,
      advice,
      h("div.field", {}, "Size", size),
      h("div.field", {}, "Opacity of the mask", opacity),
    ),
    section("Label", labels, h("div", {}, button("Add a label", onadd, { title: "Add a label (A)" }))),
  ];
  toolbox.adapt(false, false);
  return toolbox;
}
