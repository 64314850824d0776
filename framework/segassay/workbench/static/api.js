// Talking to the server. Every request can be cancelled, and the server then ends the work for it.

export const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value != null));

/** Whether an error only says that nobody waits for the answer any more. */
export const isCancelled = (error) => error?.name === "AbortError";

const NO_ANSWER =
  `The workbench does not answer. Start segassay view again with --port ${location.port}, ` +
  "and open the address that it prints.";

async function send(route, options) {
  try {
    const answer = await read(await fetch(`api/${route}`, options));
    options.signal?.throwIfAborted();
    return answer;
  } catch (error) {
    options.signal?.throwIfAborted();
    throw error instanceof TypeError ? new Error(NO_ANSWER) : error;
  }
}

/** A picture becomes `{ bitmap, ...facts }`, and a refusal an error with its `status`. */
async function read(response) {
  const type = response.headers.get("Content-Type") ?? "";
  if (type.startsWith("image/")) {
    const bitmap = await createImageBitmap(await response.blob());
    return { bitmap, ...JSON.parse(response.headers.get("X-Facts")) };
  }
  const body = type.includes("json") ? await response.json() : { error: await response.text() };
  if (!response.ok) throw Object.assign(new Error(body.error ?? response.statusText), { status: response.status });
  return { ...body, ...JSON.parse(response.headers.get("X-Facts")) };
}

export const get = (route, values = {}, signal = undefined) => send(`${route}?${query(values)}`, { signal });

export const post = (route, body = {}, signal = undefined) =>
  send(route, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), signal });

/** How long an outdated job may go on. Without this, nothing would show while a slider is dragged. */
const GRACE_MILLISECONDS = 400;

/**
 * Returns a function that runs `job(request, ...values)`, one call at a time, until `signal` aborts.
 *
 * Of the calls made meanwhile only the last follows, and the running one is cancelled unless it ends soon.
 * `request` has `get`, `post`, `pause(milliseconds)` and `outdated()`.
 */
export function latest(signal, job) {
  let waiting = null;
  let running = null;
  let controller = null;
  let deadline = null;

  async function drain() {
    try {
      while (waiting && !signal.aborted) {
        const values = waiting;
        waiting = null;
        clearTimeout(deadline);
        deadline = null;
        controller = new AbortController();
        await job(requestUnder(AbortSignal.any([signal, controller.signal])), ...values).catch(ignoreCancelled);
      }
    } finally {
      running = null;
    }
  }

  const requestUnder = (own) => ({
    get: (route, values) => get(route, values, own),
    post: (route, body) => post(route, body, own),
    pause: (milliseconds) => sleep(milliseconds).then(() => own.throwIfAborted()),
    outdated: () => waiting !== null || own.aborted,
  });

  const call = (...values) => {
    if (signal.aborted) return null;
    waiting = values;
    if (running) deadline ??= setTimeout(() => controller?.abort(), GRACE_MILLISECONDS);
    running ??= Promise.resolve().then(drain); // Changes that are made together run the job once.
    return running;
  };
  call.finished = () => running;
  return call;
}

function ignoreCancelled(error) {
  if (!isCancelled(error)) reportError(error);
}

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export function debounced(milliseconds, job) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(job, milliseconds);
  };
}
