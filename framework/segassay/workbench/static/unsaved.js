// The list of failed saves, which is in the header of every screen until each has succeeded.
import { button, confirm, fill, h } from "./dom.js";
import { queue, unsaved } from "./save_queue.js";

/** The annotation whose own screen is open, and shows its failure there. */
export const onScreen = { annotation: null };

export function showUnsaved(element) {
  const [summary, list] = [h("summary.bad"), h("div.card.stack")];
  const details = h("details", {}, summary, list);
  let shown = null;
  queue.addEventListener("change", () => {
    const failed = unsaved().filter((each) => each.error && each !== onScreen.annotation);
    const text = failed.map((each) => each.key + each.error.message).join();
    if (text === shown) return;
    shown = text;
    summary.textContent = `Not saved: ${failed.map(({ title }) => title).join(", ")}`;
    fill(list, failed.map(line));
    fill(element, failed.length > 0 && details);
  });
}

function line(annotation) {
  const { title, href, error, editsError } = annotation;
  const what = editsError ? "is not saved. This page keeps its strokes." : "is not up to date. Its strokes are saved.";
  const words = h("span", {}, h("a", { href }, title), ` ${what} `, h("span.bad", {}, error.message));
  const discard = async () => {
    const question = ["Discard these strokes?", `The last strokes on ${title} will be lost.`, "Discard", "Keep them"];
    if (!annotation.edits.length || (await confirm(...question))) annotation.discard();
  };
  const ways = [button("Try again", () => annotation.save()), button(editsError ? "Discard" : "Hide", discard)];
  return h("div.row.spread", {}, words, h("div.row.spread", {}, ways));
}
