// The API key. It lasts as long as the browser's tab, and is never put in a URL.

const ITEM = "covey-session";
// Each role may do all that the ones before it may.
export const ROLES = ["predict", "read", "write", "admin"];

/** {key, name, role, workspace}, or null before signing in. */
export const session = () => JSON.parse(sessionStorage.getItem(ITEM));

export const currentKey = () => session()?.key;

export const may = (role) => ROLES.indexOf(session()?.role) >= ROLES.indexOf(role);

export function signIn(key, caller) {
  sessionStorage.setItem(ITEM, JSON.stringify({ ...caller, key }));
  dispatchEvent(new CustomEvent("session"));
}

export function signOut(reason) {
  sessionStorage.clear();
  dispatchEvent(new CustomEvent("session", { detail: reason }));
}
