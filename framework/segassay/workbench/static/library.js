// A folder's pictures, sub-folders and campaigns.
import { address, trail } from "./address.js";
import { query } from "./api.js";
import { button, count, h, section } from "./dom.js";
import { session } from "./session.js";

const BATCH = 120;

export async function home() {
  const single = session.single && address("explore", { item: session.name });
  location.replace(single || address(session.campaign ? "ranking" : "library"));
}

export async function library(page) {
  const { path } = page.declare({ path: "", shown: BATCH });
  const { entries } = await page.get("folder", { path });
  const pictures = entries.filter(({ kind }) => kind === "image" || kind === "video");
  const folders = entries.filter(({ kind }) => kind === "folder" || kind === "campaign");
  const tiles = h("div.tiles");
  const more = button("Show more", () => page.set({ shown: page.state.shown + BATCH }));
  page.watch(["shown"], ({ shown }) => {
    tiles.append(...pictures.slice(tiles.children.length, shown).map(pictureTile));
    more.hidden = tiles.children.length === pictures.length;
  });
  // A browser goes on loading the pictures of a screen that is gone, ahead of those of the next one.
  const stopLoading = () => tiles.querySelectorAll("img").forEach((each) => each.removeAttribute("src"));
  page.signal.addEventListener("abort", stopLoading);
  const sizes = [count(pictures.length, "picture"), ...(folders.length ? [count(folders.length, "folder")] : [])];
  const heading = h("div", {}, h("h1", {}, path.split("/").at(-1) || session.name), h("p.quiet", {}, sizes.join(", ")));
  const advice = h("p.quiet", {}, "Put images or videos into this folder and reload, or make some with");
  const demo = h("code.command", {}, "segassay demo");
  const element = h(
    "div.page",
    {},
    entries.length ? heading : h("div.notice", {}, h("h1", {}, "Nothing to show here"), advice, demo),
    session.spare_output && h("p.quiet", {}, `You cannot write here, so your work goes to ${session.spare_output}.`),
    session.problems.map((problem) => h("p.bad", {}, problem)),
    h("div.tiles", {}, folders.map(folderTile)),
    tiles,
    more,
    !path && session.recent.length > 0 && section("Opened before", session.recent.map(recent)),
  );
  return { element, trail: trail(path) };
}

const caption = ({ name, kind }) =>
  h("div.row.spread", {}, h("span.name", { title: name }, name), kind !== "image" && h("span.quiet", {}, kind));

function folderTile(entry) {
  const href = address(entry.kind === "campaign" ? "ranking" : "library", { path: entry.path });
  return h("a.tile.card", { href }, caption(entry));
}

function pictureTile(entry) {
  const picture = h("img", { loading: "lazy", alt: "", src: `api/thumbnail?${query({ item: entry.path })}` });
  picture.onerror = () => picture.replaceWith(h("div.unreadable.quiet", {}, "Cannot be read"));
  return h("a.tile.card", { href: address("explore", { item: entry.path }) }, picture, caption(entry));
}

function recent(command) {
  return h("code.command", {}, command);
}
