// A spec's presets, its builder and its text, kept in step, with a way back.

import { h } from "../ui/dom.js";
import { SpecBuilder } from "./builder.js";
import { SpecEditor, specText } from "./editor.js";
import { PRESETS } from "./presets.js";

export class SpecPanel {
  #editor = new SpecEditor(() => {
    this.#wasTyped = true;
    this.#undone = [];
    this.#follow();
  });
  #builder = new SpecBuilder((spec, reshaped) => this.#write(spec, reshaped));
  #radios = PRESETS.map(({ spec }) =>
    h("input.visually-hidden", {
      type: "radio",
      name: "preset",
      onchange: () => this.replace(spec),
    }),
  );
  // Whole texts, since one that is not yet JSON must come back too.
  #done = [];
  #undone = [];
  #undo = this.#stepper("Undo", () => [this.#done, this.#undone]);
  #redo = this.#stepper("Redo", () => [this.#undone, this.#done]);
  #wasTyped = false;

  constructor(spec) {
    const presets = PRESETS.map(({ title, about }, i) =>
      h("label.choice", this.#radios[i], h("strong", title), h("small", about)),
    );
    this.element = h(
      "div.stack",
      h("div.presets", { role: "radiogroup", "aria-label": "Preset" }, presets),
      h("div.row.history", this.#undo, this.#redo),
      h("div.split.spec", this.#builder.element, this.#editor.element),
    );
    this.#editor.text = specText(spec);
    this.#follow();
  }

  /** {spec}, or null after pointing out where the text is not JSON. */
  read() {
    const read = this.#editor.read();
    if (!read) this.#editor.goToFirstFault();
    return read;
  }

  replace(spec) {
    // One step back leads to the edited spec, however many presets were looked at.
    this.#write(spec, this.#preset() < 0);
    this.#follow();
  }

  /** Marks the API's errors in the text, and goes there if that is where they were made. */
  refuse(errors) {
    const own = errors.filter(({ loc }) => loc[0] === "spec");
    if (own.length === 0 || !this.#editor.text.trim()) return;
    this.#editor.refuse(own.map(({ loc, msg }) => ({ loc: loc.slice(1), msg })));
    if (this.#wasTyped) this.#editor.goToFirstFault();
  }

  #write(spec, undoable) {
    if (undoable) this.#done.push(this.#editor.text);
    this.#undone = [];
    this.#wasTyped = false;
    this.#editor.text = specText(spec);
    this.#showState();
  }

  #stepper(label, stacks) {
    const onclick = () => {
      const [from, to] = stacks();
      if (from.length === 0) return;
      to.push(this.#editor.text);
      this.#editor.text = from.pop();
      this.#follow();
    };
    return h("button", { type: "button", onclick }, label);
  }

  #follow() {
    const read = this.#editor.read();
    if (read) this.#builder.show(read.spec);
    this.#builder.element.inert = !read;
    this.#showState();
  }

  #preset() {
    return PRESETS.findIndex(({ spec }) => specText(spec) === this.#editor.text);
  }

  #showState() {
    const preset = this.#preset();
    for (const [i, radio] of this.#radios.entries()) radio.checked = i === preset;
    // Not `disabled`, which would drop the focus.
    this.#undo.ariaDisabled = String(this.#done.length === 0);
    this.#redo.ariaDisabled = String(this.#undone.length === 0);
  }
}
