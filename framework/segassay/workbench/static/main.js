// Showing the screen that the URL names.
import { annotate } from "./annotate.js";
import { comparison } from "./comparison.js";
import { button, fill, h } from "./dom.js";
import { explore } from "./explore.js";
import { findings } from "./findings.js";
import { items } from "./items.js";
import { home, library } from "./library.js";
import { Page } from "./page.js";
import { ranking } from "./ranking.js";
import { resumeSaves } from "./save_queue.js";
import { loadSession, prefer, session } from "./session.js";
import { showUnsaved } from "./unsaved.js";

const screens = new Map(Object.entries({ library, explore, annotate, ranking, findings, items, comparison }));
const [main, trail, actions] = ["main", "#trail", "#actions"].map((each) => document.querySelector(each));
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
let leaving = new AbortController();

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const page = new Page(signal);
  fill(main, h("div.notice.loading", { role: "status" }, h("div.spinner"), "Loading…"));
  fill(actions);
  try {
    await loadSession();
    resumeSaves(session.identity);
    applyTheme();
    const shown = await (screens.get(page.screen) ?? home)(page);
    if (signal.aborted || !shown) return;
    fill(main, shown.element);
    fill(trail, shown.trail);
    fill(actions, shown.actions);
    keepScrollPosition(page);
    document.title = `${trail.lastChild.textContent} · segassay`;
  } catch (error) {
    if (signal.aborted) return;
    const ways = h("div.row", {}, button("Try again", show), h("a.button", { href: "#/" }, "Go to the start"));
    const words = [h("h1", {}, "This cannot be shown"), h("p.bad", {}, error.message)];
    fill(main, h("div.notice", { role: "alert" }, words, ways));
    fill(trail);
  }
}

function keepScrollPosition(page) {
  main.scrollTop = page.declare({ scroll: 0 }).scroll;
  main.addEventListener("scroll", () => page.set({ scroll: Math.round(main.scrollTop) }), { signal: page.signal });
}

function applyTheme() {
  document.documentElement.style.colorScheme = session.preferences?.theme ?? "";
  document.dispatchEvent(new Event("theme"));
}

document.querySelector("#theme").onclick = () => {
  const dark = session.preferences.theme ? session.preferences.theme === "dark" : systemIsDark.matches;
  prefer({ theme: dark ? "light" : "dark" });
  applyTheme();
};
systemIsDark.onchange = applyTheme;
showUnsaved(document.querySelector("#unsaved"));
addEventListener("hashchange", show);
show();
