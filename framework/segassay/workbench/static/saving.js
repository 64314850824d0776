// Saving an image's result or a range of a video's, with progress and a way out.
import { get, post } from "./api.js";
import { button, fill, h, labelled, section } from "./dom.js";

export function savePanel(recipe, timeline, signal) {
  const { item } = recipe();
  const mpeg7 = h("input", { type: "checkbox" });
  const range = timeline && rangeFields(timeline);
  const [bar, doing] = [h("progress"), h("span.quiet")];
  const cancel = button("Cancel", () => post("cancel"));
  const progress = h("div.stack", { hidden: true }, bar, h("div.row.spread", {}, doing, cancel));
  const outcome = h("div.stack", { role: "status", ariaLabel: "Saved" });
  const start = button(timeline ? "Segment range" : "Save", save, { className: "primary" });
  let waiting = false;

  async function watch() {
    const status = await get("saving", { item }).catch(() => ({ done: [] }));
    const running = waiting || Boolean(status.running);
    [start.disabled, progress.hidden] = [running, !running];
    const { done, total } = status.progress ?? {};
    if (total > 1) bar.value = done / total;
    else bar.removeAttribute("value");
    doing.textContent = total > 1 ? `${done} of ${total} frames` : `${status.progress?.doing ?? "Working"}…`;
    if (timeline) Object.assign(timeline, { done: status.done }).repaint();
    if (running && !signal.aborted) setTimeout(watch, 200);
  }

  async function save() {
    waiting = start.disabled = true;
    fill(outcome);
    watch();
    try {
      const saved = await post("save", { ...recipe(), frames: range?.text(), mpeg7: mpeg7.checked });
      const again = h("p.quiet", {}, "This command makes the same region maps:");
      fill(outcome, h("p", {}, `Saved ${saved.files.join(", ")}.`), again, h("code.command", {}, saved.command));
    } catch (error) {
      const stopped = error.message === "Stopped.";
      const kept = `Cancelled.${timeline ? " Finished frames are kept, and the same range carries on from them." : ""}`;
      fill(outcome, stopped ? h("p", {}, kept) : h("p.bad", {}, error.message));
    }
    waiting = false;
    outcome.scrollIntoView({ block: "nearest" });
  }

  watch();
  const element = section("Save", range?.fields, labelled("Also as MPEG-7", mpeg7), start, progress, outcome);
  return { element, keys: { "Ctrl+s": () => start.click(), ...range?.keys } };
}

function rangeFields(timeline) {
  const box = (placeholder, title) => h("input", { type: "number", min: 0, placeholder, title, oninput: mark });
  const [first, last] = [box("start", "I takes the current frame"), box("end", "O takes the current frame")];
  function mark() {
    timeline.range = first.value || last.value ? [Number(first.value), Number(last.value || Infinity)] : null;
    timeline.repaint();
  }
  const here = (input) => () => ((input.value = timeline.frame), mark());
  return {
    fields: [labelled("First frame", first), labelled("Last frame", last)],
    text: () => `${first.value}:${last.value && Number(last.value) + 1}`,
    keys: { i: here(first), o: here(last) },
  };
}
