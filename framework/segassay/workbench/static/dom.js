// Building elements. Text only ever becomes text nodes, so no name or message can become markup.

export function h(description, properties = {}, ...children) {
  const [tag, ...classes] = description.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) if (value != null) element[key] = value;
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export const button = (text, onclick, properties) => h("button", { type: "button", onclick, ...properties }, text);
export const section = (title, ...children) => h("section.stack", {}, h("h2", {}, title), children);
export const labelled = (text, control) => h("label.row.spread", {}, text, control);
export const number = (value) => (value == null ? "–" : value.toFixed(Math.abs(value) >= 100 ? 1 : 4));
export const count = (amount, noun) => `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
const ARROWS = { higher: " ↑", lower: " ↓", "near zero": " →0" };
export const directed = ({ name, better }) => name + (ARROWS[better] ?? "");

/** A table of the class `kind` on a card. `titles` are the cells of its head, and `lines` the rows of its body. */
export const cardTable = (kind, titles, lines) =>
  h("div.card", {}, h(`table.${kind}`, {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, lines)));

/** `options` are values, or pairs of a value and its text. */
export function select(name, options, value, change) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option ?? "none"]));
  const choices = pairs.map(([key, text]) => h("option", { selected: String(key) === String(value) }, String(text)));
  return h("select", { ariaLabel: name, onchange: (event) => change(pairs[event.target.selectedIndex][0]) }, choices);
}

/** Buttons of which one is pressed. `options` maps each value to its text. */
export function toggles(name, options, value, change) {
  const keys = Object.keys(options);
  const buttons = keys.map((key) => button(options[key], () => group.choose(key)));
  const group = h("div.group", { role: "group", ariaLabel: name }, buttons);
  const mark = (chosen) => buttons.forEach((each, index) => (each.ariaPressed = keys[index] === chosen));
  group.choose = (key) => (mark(key), change(key));
  group.mark = mark;
  mark(value);
  return group;
}

/** Toggles for one key of the page's state. Their `keys` are shortcuts from 1 on. */
export function pageToggles(page, key, name, options) {
  const group = toggles(name, options, page.state[key], (value) => page.set({ [key]: value }));
  page.watch([key], (state) => group.mark(state[key]));
  group.keys = Object.fromEntries(Object.keys(options).map((value, index) => [index + 1, () => group.choose(value)]));
  return group;
}

/** A list of annotators, if there are several. For a number past the last, the server too takes the last. */
export function annotatorChoice(annotators, chosen, change) {
  const options = Array.from({ length: annotators }, (_, index) => [index, `Annotator ${index + 1}`]);
  return annotators > 1 && select("Annotator", options, Math.min(chosen, annotators - 1), change);
}

export function swatch(colour) {
  const element = h("span.swatch");
  element.style.background = `rgb(${colour})`;
  return element;
}

export const legend = (colours) => Object.entries(colours ?? {}).map(([text, rgb]) => h("span", {}, swatch(rgb), text));

export function confirm(title, text, yes, no) {
  return new Promise((resolve) => {
    const answers = [
      button(no, () => dialog.close()),
      button(yes, () => dialog.close("yes"), { className: "primary" }),
    ];
    const dialog = h("dialog", {}, h("h1", {}, title), h("p", {}, text), h("div.row.push", {}, answers));
    dialog.onclose = () => (dialog.remove(), resolve(dialog.returnValue === "yes"));
    document.body.append(dialog);
    dialog.showModal();
  });
}

/** Shortcuts for as long as a screen lasts. A control that uses a key itself keeps it. */
export function shortcuts(signal, actions) {
  const handle = (event) => {
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const name = (event.ctrlKey || event.metaKey ? `Ctrl+${event.shiftKey ? "Shift+" : ""}` : "") + key;
    if (!actions[name] || event.altKey || event.defaultPrevented || usesKey(event.target, name)) return;
    if (document.querySelector("dialog")) return;
    event.preventDefault();
    if (name === "Ctrl+s" && event.target.matches("input")) {
      // A text box reports its value only when it loses the focus.
      event.target.blur();
      event.target.focus();
    }
    actions[name](event);
  };
  document.addEventListener("keydown", handle, { signal });
}

function usesKey(element, name) {
  if (name === "Ctrl+s") return false;
  if (element.matches("input[type=text], input[type=number]")) return true;
  if (element.matches("select")) return !name.startsWith("Ctrl+");
  if (element.matches("input[type=range]")) return /Arrow|Page|Home|End/.test(name);
  return name === " " && element.matches("button, input");
}
