// Each view's own URL, and the links between views.
import { query } from "./api.js";
import { h } from "./dom.js";
import { session } from "./session.js";

export const address = (screen, values = {}) => `#/${screen}?${query(values)}`;
export const link = (text, screen, values) => h("a", { href: address(screen, values) }, text);

export function current() {
  const [screen, values] = location.hash.slice(2).split("?");
  return { screen, values: Object.fromEntries(new URLSearchParams(values)) };
}

let timer;

/** Keep the URL up with the screen. Browsers limit how often it may change. */
export function remember(signal, screen, values) {
  clearTimeout(timer);
  const from = location.hash;
  const unmoved = () => !signal.aborted && location.hash === from;
  timer = setTimeout(() => unmoved() && history.replaceState(null, "", address(screen, values)), 100);
}

/** Links to the folders above `path`, and then `last`, which is by default its name. */
export function trail(path, last) {
  const parts = [...(session.single ? [] : [session.name]), ...path.split("/").filter(Boolean)];
  const above = (name, index) => link(name, "library", { path: parts.slice(1, index + 1).join("/") });
  return [...parts.slice(0, -1).map(above), last?.(parts.at(-1)) ?? h("span", {}, parts.at(-1))];
}

/** Buttons to the neighbours of an item. `to` gives the URL of one. */
export function stepper({ previous, next, position, count }, to) {
  const step = (text, ariaLabel, item) => h("a.button", { ariaLabel, href: item == null ? null : to(item) }, text);
  const links = [step("‹", "Previous", previous), step("›", "Next", next)];
  const place = h("span.quiet", {}, `${position.toLocaleString("en")} of ${count.toLocaleString("en")}`);
  const element = h("div.row", { hidden: count < 2 }, place, h("div.group", {}, links));
  return { element, back: () => links[0].click(), on: () => links[1].click() };
}

/** The switch between the two screens of one picture. */
export function modes(active, values) {
  const mode = (screen, text) => {
    const element = h("a.button", { href: address(screen, values()), ariaCurrent: screen === active }, text);
    element.onclick = () => void (element.href = address(screen, values()));
    return element;
  };
  return h("div.group", {}, mode("explore", "Explore"), mode("annotate", "Annotate"));
}
