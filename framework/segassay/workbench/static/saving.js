// Saving an image's result or a range of a video's, with progress and a way out.
import { latest, post } from "./api.js";
import { button, confirm, fill, h, labelled, section } from "./dom.js";

const SAVED_KEYS = ["segmenter", "parameters", "level", "first", "last", "mpeg7"];

/** `onsaved` is called when the saved result may have changed. */
export function savePanel(page, recipe, timeline, onsaved) {
  const state = page.declare({ mpeg7: false, first: null, last: null });
  const mpeg7 = h("input", { type: "checkbox", checked: state.mpeg7 });
  mpeg7.onchange = () => page.set({ mpeg7: mpeg7.checked });
  const range = timeline && rangeFields(page, timeline);
  const [bar, doing] = [h("progress"), h("span.quiet")];
  const cancel = button("Cancel", () => post("cancel").catch(showError));
  const progress = h("div.stack", { hidden: true }, bar, h("div.row.spread", {}, doing, cancel));
  const outcome = h("div.stack", { role: "status", ariaLabel: "Saved" });
  const start = button(timeline ? "Segment range" : "Save", () => save(), { className: "primary" });
  const settings = () => JSON.stringify(SAVED_KEYS.map((key) => state[key]));
  let waiting = false;

  function showError(error) {
    fill(outcome, h("p.bad", {}, error.message));
  }

  /** While the saved frames are shown, only they can be visited. */
  function markSaved(done) {
    timeline?.mark(done, state.saved && done.length > 0);
  }

  // A save goes on when its page is left or reloaded, so the server is asked whether one is running.
  const watch = latest(page.signal, async (request) => {
    const status = await request.get("saving", { item: state.item }).catch(() => ({ done: timeline?.done }));
    if (request.outdated()) return;
    const running = waiting || Boolean(status.running);
    if (!progress.hidden && !running) onsaved();
    [start.disabled, progress.hidden] = [running, !running];
    const { done, total } = status.progress ?? {};
    if (total > 1) bar.value = done / total;
    else bar.removeAttribute("value");
    doing.textContent = total > 1 ? `${done} of ${total} frames` : `${status.progress?.doing ?? "Working"}…`;
    markSaved(status.done);
    if (running) setTimeout(watch, 200);
  });

  /** With `replace`, the user has agreed to lose saved masks that are not made again. */
  async function save(replace = false) {
    const problem = range?.problem();
    if (problem) return showError(new Error(problem));
    const asked = settings();
    let question = null;
    waiting = start.disabled = true;
    progress.hidden = false;
    fill(outcome);
    watch();
    try {
      const saved = await post("save", { ...recipe(), frames: range?.text(), mpeg7: state.mpeg7, replace });
      const late = asked === settings() ? "" : ", with the settings from before your last change";
      const again = [
        h("p.quiet", {}, "This command makes the same region maps:"),
        h("code.command", {}, saved.command),
      ];
      fill(outcome, h("p", {}, `Saved ${saved.files.join(", ")}${late}.`), again);
    } catch (error) {
      const resume = timeline ? " The same range carries on from its finished frames." : "";
      if (error.message === "Stopped.") fill(outcome, h("p", {}, `Cancelled. What was saved before is kept.${resume}`));
      else if (error.status === 409) question = error.message;
      else showError(error);
    }
    waiting = false;
    watch();
    if (question) {
      // An answer holds only for the settings that it was asked about, and on their own screen.
      const canAsk = asked === settings() && !page.signal.aborted;
      const agreed = canAsk && (await confirm("Discard the saved masks?", question, "Discard them", "Keep them"));
      if (agreed && !page.signal.aborted) return save(true);
      fill(outcome, h("p", {}, "Nothing was saved. What was saved before is kept."));
    }
    outcome.scrollIntoView({ block: "nearest" });
  }

  page.watch(["saved"], () => markSaved(timeline?.done));
  page.watch(SAVED_KEYS, () => fill(outcome));
  watch();
  const element = section("Save", range?.fields, labelled("Also as MPEG-7", mpeg7), start, progress, outcome);
  return { element, keys: { "Ctrl+s": () => start.click(), ...range?.keys } };
}

/** Edits the page's `first` and `last`, which are frame numbers, or null for the video's ends. */
function rangeFields(page, timeline) {
  const { state } = page;
  const box = (key, placeholder, title) => {
    const input = h("input", { type: "number", min: 0, placeholder, title });
    const typed = () => (input.value === "" ? null : input.valueAsNumber);
    input.oninput = () => page.set({ [key]: typed() });
    page.watch([key], () => state[key] === typed() || (input.value = state[key] ?? ""));
    return input;
  };
  const boxes = [box("first", "start", "I takes the current frame"), box("last", "end", "O takes the current frame")];

  function problem() {
    const { count = Infinity, numbers } = timeline.facts ?? {};
    const [lowest, highest] = numbers ? [numbers[0], numbers.at(-1)] : [0, count - 1];
    const given = [state.first, state.last].filter((number) => number !== null);
    if (boxes.some((each) => each.validity.badInput)) return "The first and last frame must be whole numbers.";
    const missing = given.find((number) => !Number.isInteger(number) || number < lowest || number > highest);
    const end = highest < Infinity ? ` to ${highest}` : "";
    if (missing !== undefined) return `There is no frame ${missing}. The frames run from ${lowest}${end}.`;
    return given.length === 2 && state.first > state.last ? "The first frame must not come after the last." : null;
  }

  /** START:STOP, in positions. */
  function text() {
    const start = state.first === null ? "" : timeline.positionOf(state.first);
    if (state.last === null) return `${start}:`;
    return `${start}:${timeline.facts?.numbers?.filter((number) => number <= state.last).length ?? state.last + 1}`;
  }

  page.watch(["first", "last"], ({ first, last }) => {
    timeline.range = (first ?? last) === null || problem() ? null : [first ?? 0, last ?? Infinity];
    timeline.repaint();
  });
  return {
    fields: [labelled("First frame", boxes[0]), labelled("Last frame", boxes[1])],
    keys: { i: () => page.set({ first: timeline.number }), o: () => page.set({ last: timeline.number }) },
    problem,
    text,
  };
}
