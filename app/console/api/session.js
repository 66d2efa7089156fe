// The API key. It lasts as long as the browser's tab, and is never put in a URL.

const ITEM = "covey-key";

export const currentKey = () => sessionStorage.getItem(ITEM);

export function signIn(key) {
  sessionStorage.setItem(ITEM, key);
  dispatchEvent(new CustomEvent("session"));
}

export function signOut(reason) {
  sessionStorage.removeItem(ITEM);
  dispatchEvent(new CustomEvent("session", { detail: reason }));
}
