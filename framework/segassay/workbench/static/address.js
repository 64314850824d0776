// Links between screens.
import { query } from "./api.js";
import { h } from "./dom.js";
import { session } from "./session.js";

export const address = (screen, values = {}) => `#/${screen}?${query(values)}`;
export const link = (text, screen, values) => h("a", { href: address(screen, values) }, text);

/** Links to the folders above `path`, and then `last`, which is by default its name. */
export function trail(path, last) {
  const parts = [...(session.single ? [] : [session.name]), ...path.split("/").filter(Boolean)];
  const above = (name, index) => link(name, "library", { path: parts.slice(1, index + 1).join("/") });
  return [...parts.slice(0, -1).map(above), last?.(parts.at(-1)) ?? h("span", {}, parts.at(-1))];
}

/** A button whose URL is worked out again just before it is used, since the state may have changed. */
function liveLink(text, to, properties) {
  const element = h("a.button", { href: to(), ...properties }, text);
  element.onclick = element.onpointerdown = () => void (element.href = to());
  return element;
}

/** Buttons to the neighbours of an item. `to` gives the URL of one. */
export function stepper({ previous, next, position, count }, to) {
  const step = (text, ariaLabel, item) =>
    item == null ? h("a.button", { ariaLabel }, text) : liveLink(text, () => to(item), { ariaLabel });
  const links = [step("‹", "Previous", previous), step("›", "Next", next)];
  const where = h("span.quiet", {}, `${position.toLocaleString("en")} of ${count.toLocaleString("en")}`);
  const element = h("div.row", { hidden: count < 2 }, where, h("div.group", {}, links));
  return { element, back: () => links[0].click(), on: () => links[1].click() };
}

/** The page's picture on another screen, at the same frame and zoom. */
function samePlace(page, screen, values) {
  const { item, frame, zoom } = page.state;
  return address(screen, { item, frame, zoom: zoom[0] > 1 ? JSON.stringify(zoom) : null, ...values });
}

/** A button that opens the mask that a segmenter has saved, to be corrected in its own file. */
export const correctionLink = (page) =>
  liveLink("Correct", () => samePlace(page, "annotate", { prefer: "/segmented" }));

/** The switch between the two screens of one picture. */
export function modes(page) {
  const to = (screen) => (screen === page.screen ? location.hash : samePlace(page, screen));
  const mode = (screen, text) => liveLink(text, () => to(screen), { ariaCurrent: screen === page.screen });
  return h("div.group", {}, mode("explore", "Explore"), mode("annotate", "Annotate"));
}
