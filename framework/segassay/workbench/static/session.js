// What the server offers, and the preferences that it keeps.
import { debounced, get, post } from "./api.js";

export const session = {};

export async function loadSession() {
  if (!session.segmenters) Object.assign(session, await get("session"));
}

// A preference that cannot be stored is not worth an interruption.
const store = debounced(200, () => post("preferences", session.preferences).catch(() => {}));

export function prefer(changes) {
  Object.assign(session.preferences, changes);
  store();
}
