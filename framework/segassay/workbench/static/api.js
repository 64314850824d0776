// Talking to the server.

export const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value != null));

async function send(route, options) {
  const response = await fetch(`api/${route}`, options).catch(() => {
    throw new Error("The workbench does not answer. Start it again with segassay view, and open the new address.");
  });
  const type = response.headers.get("Content-Type") ?? "";
  if (type.startsWith("image/")) {
    const bitmap = await createImageBitmap(await response.blob());
    return { bitmap, ...JSON.parse(response.headers.get("X-Facts")) };
  }
  const body = type.includes("json") ? await response.json() : { error: await response.text() };
  if (!response.ok) throw Object.assign(new Error(body.error ?? response.statusText), { status: response.status });
  return body;
}

export const get = (route, values = {}) => send(`${route}?${query(values)}`);

export const post = (route, body = {}) =>
  send(route, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

/** Runs `job` one call at a time. Of the calls made meanwhile, only the last follows. */
export function latest(job) {
  let waiting = null;
  let running = null;
  const drain = async () => {
    try {
      while (waiting) {
        const values = waiting;
        waiting = null;
        await job(...values);
      }
    } finally {
      running = null;
    }
  };
  const call = (...values) => {
    waiting = values;
    return (running ??= drain());
  };
  call.outdated = () => waiting !== null;
  call.finished = () => running;
  return call;
}

export function debounced(milliseconds, job) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(job, milliseconds);
  };
}
