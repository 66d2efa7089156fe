// Asks for an API key, and checks it before keeping it.

import { get } from "../api/client.js";
import { signIn } from "../api/session.js";
import { failure } from "../ui/blocks.js";
import { field, form } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";

/** `refusal` is why the last key stopped working, if it did. */
export function signInPage(refusal) {
  const input = h("input", {
    type: "password",
    autocomplete: "current-password",
    required: true,
  });
  const reason = h("div.slot", refusal && failure(refusal));
  async function submit() {
    fill(reason);
    const key = input.value.trim();
    if (/[^ -~]/.test(key))
      throw new Error("That key has a character that no key has.");
    const caller = await get("v1/keys/current", { key });
    if (caller.role === "predict")
      throw new Error(
        "That key may only predict. The console needs one that may read.",
      );
    signIn(key, caller);
  }
  return h(
    "div.sign-in.stack",
    h("img", { src: "console/icon.svg", alt: "" }),
    h(
      "div",
      h("h1", "Sign in to Covey"),
      h("p.muted", "Train, compare and serve ensembles."),
    ),
    h("div.card", form([field("API key", input), reason], "Sign in", submit)),
    h(
      "p.muted",
      "A new server writes its first key to ",
      h("code", ".covey/api-key"),
      ". The console forgets the key when you close this tab.",
    ),
  );
}
