// The list of failed saves, which is in the header of every screen until each has succeeded,
// and the question before a mask is replaced, which follows the user to the next frame or screen.
import { button, confirm, fill, h } from "./dom.js";
import { queue, unsaved } from "./save_queue.js";

/** The annotation whose own screen is open, and shows its failure there. */
export const onScreen = { annotation: null };

let isAsking = false;

/** Sends "question" on the queue just before the dialog opens. */
async function askToReplace() {
  const waiting = () => unsaved().filter((each) => each.awaitsAnswer);
  const [annotation] = waiting();
  if (isAsking || !annotation) return;
  isAsking = true;
  const text = `${annotation.error.message} If you replace it, a copy is kept in the folder .strokes.`;
  queue.dispatchEvent(new Event("question"));
  const agreed = await confirm("Replace the existing mask?", text, "Replace it", "Keep it");
  if (agreed) annotation.save({ replace: true });
  else annotation.undoAll();
  await annotation.sent();
  // The answer may hold for other frames too, so they try again behind this one before they ask.
  if (agreed) waiting().forEach((each) => each.save());
  isAsking = false;
  askToReplace();
}

export function showUnsaved(element) {
  const [summary, list] = [h("summary.bad"), h("div.card.stack")];
  const details = h("details", {}, summary, list);
  let shown = null;
  queue.addEventListener("change", askToReplace);
  queue.addEventListener("change", () => {
    const failed = unsaved().filter((each) => each.error && !each.awaitsAnswer && each !== onScreen.annotation);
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
