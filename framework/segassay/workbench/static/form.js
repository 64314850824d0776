// Choosing a segmenter, and a control for each of its parameters.
import { button, fill, h, labelled, select } from "./dom.js";

const STEPS = 200;

/** Shows `choice.segmenter` and `choice.parameters`, which holds only what the user has set. `change` gets new ones. */
export function segmenterForm(segmenters, choice, change) {
  let { segmenter, parameters } = choice;
  const fields = h("div.stack");
  const setParameter = (name) => (value) => {
    parameters = { ...parameters, [name]: value };
    if (value === undefined) delete parameters[name];
    change({ segmenter, parameters });
  };
  const rebuild = () => {
    const chosen = segmenters.find(({ name }) => name === segmenter);
    const controls = chosen?.fields.map((field) => control(field, parameters, setParameter(field.name))) ?? [];
    const reset = controls.length > 0 && button("Reset to defaults", () => choose(segmenter));
    fill(fields, h("p.quiet", {}, chosen?.summary.replaceAll("`", "")), controls, h("div", {}, reset));
  };
  const choose = (name) => {
    [segmenter, parameters] = [name, {}];
    rebuild();
    change({ segmenter, parameters });
  };
  rebuild();
  const names = [...new Set([...segmenters.map(({ name }) => name), segmenter])];
  return h("div.stack", {}, select("Segmenter", names, segmenter, choose), fields);
}

/** `set` takes the new value, or undefined for the default. */
function control(field, values, set) {
  const value = field.name in values ? values[field.name] : field.default;
  const wrap = (input, ...rest) =>
    h("div.field", { title: `${field.help} Takes ${field.expects}.`.trim() }, labelled(field.name, input), rest);
  if (field.kind === "choice") return wrap(select(field.name, field.choices, value, set));
  if (field.kind === "switch") {
    return wrap(h("input", { type: "checkbox", checked: value, onchange: (event) => set(event.target.checked) }));
  }
  // An empty box shows what it stands for: none where the parameter takes that, and otherwise the default.
  const empty = field.optional && field.default !== null ? null : undefined;
  const placeholder = field.optional ? "none" : String(written(field.default) ?? field.expects);
  if (field.kind === "text") {
    const onchange = (event) => set(event.target.value || empty);
    return wrap(h("input", { type: "text", value: written(value), placeholder, onchange }));
  }
  const scale = sliderScale(field);
  const box = h("input", { type: "number", step: field.kind === "whole" ? 1 : "any", value, placeholder });
  const slider = h("input", { type: "range", max: STEPS, ariaLabel: `${field.name} slider` });
  const follow = (now) => Object.assign(slider, { value: scale.position(now), ariaValueText: now ?? "none" });
  follow(value);
  box.oninput = () => {
    const typed = box.value === "" ? empty : box.valueAsNumber;
    follow(typed === undefined ? field.default : typed);
    set(typed);
  };
  // Text that is no number counts as an empty box, so it must not stay.
  box.onblur = () => box.validity.badInput && (box.value = "");
  slider.oninput = () => set((slider.ariaValueText = box.value = scale.value(slider.value)));
  return wrap(box, slider);
}

function written(value) {
  if (value === null || typeof value !== "object") return value;
  return (Array.isArray(value) ? value : Object.entries(value).map((entry) => entry.join("="))).join(",");
}

/** A slider covers a wide stretch around the default, finely at its low end. The box takes any valid value. */
function sliderScale({ kind, low, high, open, default: usual }) {
  const reach = 16 * Math.abs(usual || (kind === "whole" ? 16 : 1));
  const from = low ?? (usual > 0 ? 0 : Math.min(-reach, (high ?? 0) - reach));
  const to = Math.min(high ?? Infinity, Math.max(from, 0) + reach);
  const power = from >= 0 && (usual ?? from) - from < (to - from) / 4 ? 3 : 1;
  const value = (position) => {
    const share = (open ? Math.min(Math.max(position, 1), STEPS - 1) : position) / STEPS;
    const exact = from + (to - from) * share ** power;
    if (kind === "whole") return open ? Math.min(Math.max(Math.round(exact), from + 1), to - 1) : Math.round(exact);
    const short = Number(exact.toPrecision(3));
    return short > from && short < to ? short : exact;
  };
  return { value, position: (now) => STEPS * (Math.max((now ?? from) - from, 0) / (to - from)) ** (1 / power) };
}
