// A training request while it is being edited. What no control touches stays as it was.

import { get, path } from "../api/client.js";
import { placed } from "../spec/faults.js";
import { withField } from "../spec/inputs.js";
import { SpecPanel } from "../spec/panel.js";
import { schemaAt } from "../spec/schema.js";
import { card } from "../ui/blocks.js";
import { field } from "../ui/controls.js";
import { showFailure } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { ESSENTIALS, SECTIONS } from "./fields.js";
import { goalOf } from "./goal.js";

export class Draft {
  #request;
  #columns;
  #slots = [];

  constructor(dataset, { spec, ...request }) {
    this.#request = { ...request, dataset_id: dataset.id };
    this.#columns = dataset.columns;
    this.spec = new SpecPanel(spec);
    const about =
      "Start from a preset, and edit it here or as JSON. Any type can be a member of any ensemble.";
    this.element = h(
      "div.stack",
      card("What to predict", null, this.#grid(ESSENTIALS)),
      card("What to train", about, this.spec.element),
      card("Options", null, h("div.sections", SECTIONS.map(this.#section, this))),
    );
  }

  /** The request, or null if its spec is not JSON. */
  read() {
    const read = this.spec.read();
    return read && { ...this.#request, ...read };
  }

  #section({ title, gist, fields }) {
    const open = fields.some(({ path }) => this.#at(path.split(".")) != null);
    const summary = h("summary", h("strong", title), h("small", gist));
    return h("details", { open }, summary, this.#grid(fields));
  }

  #grid(fields) {
    const goal = this.#goal();
    const slots = fields.map((field) => {
      const loc = field.path.split(".");
      const slot = { ...field, loc, element: h("div.contents") };
      slot.subject = field.about?.(goal);
      slot.applied = applies(field, goal);
      if (slot.applied || this.#at(loc) != null) this.#draw(slot);
      return slot;
    });
    this.#slots.push(...slots);
    return h(
      "div.fields.request",
      slots.map(({ element }) => element),
    );
  }

  #draw(slot) {
    const { loc, label, hint } = slot;
    const control = slot.control({
      goal: this.#goal(),
      columns: () => this.#columns,
      others: () => this.#goal().others,
      schema: schemaAt(loc),
      value: this.#at(loc),
      set: (value) => this.#change(loc, value),
    });
    fill(slot.element, placed(loc, label ? field(label, control, hint) : control));
  }

  #change(loc, value) {
    this.#put(loc, value);
    this.#follow();
    if (loc[0] === "from_model" && value) this.#inherit(value).catch(showFailure);
  }

  /** Shows the fields that have come to apply, and drops those that no longer do. */
  #follow() {
    for (const slot of this.#slots) {
      const goal = this.#goal(); // A field that is dropped may change it.
      const [subject, applied] = [slot.about?.(goal), applies(slot, goal)];
      if (subject === slot.subject && applied === slot.applied) continue;
      if (subject !== slot.subject || !applied) this.#put(slot.loc, undefined);
      Object.assign(slot, { subject, applied });
      if (applied) this.#draw(slot);
      else fill(slot.element);
    }
  }

  /** The form's own target and spec would override the model's. */
  async #inherit(ref) {
    const { target } = await get(path`v1/models/${ref}`);
    this.#change(["target"], target);
    this.#draw(this.#slots.find(({ path }) => path === "target"));
    this.spec.replace(undefined);
  }

  #goal() {
    return goalOf(this.#request, this.#columns);
  }

  #at(loc) {
    return loc.reduce((holder, name) => holder?.[name], this.#request);
  }

  #put([name, part], value) {
    const whole = part ? withField(this.#request[name], part, value) : value;
    this.#request = withField(this.#request, name, whole);
  }
}

const applies = (field, goal) => !field.applies || Boolean(field.applies(goal));
