// Edits a spec as nested forms. It knows types and parameters only from their schemas.

import { specTitle } from "../model/tree.js";
import { field } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { words } from "../ui/format.js";
import { among, asChoices, orTyped } from "../ui/picker.js";
import { elementAt, focusWithin, placed } from "./faults.js";
import { choice, parameter } from "./inputs.js";
import { membersOf, newMember, parameterPaths, retyped, wrapped } from "./nodes.js";
import { parametersOf, schemaAt, slotsOf, typesOf } from "./schema.js";

const FEW_PARAMETERS = 2;

// A place is where a node stands: {holder, loc, title, types, required, description}.
// The node is `holder[loc.at(-1)]`, and the holder is another node or a list.

export class SpecBuilder {
  element = h("div.builder");
  #root;
  #onChange;

  /** `onChange(spec, reshaped)` follows each edit. */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  /** It takes any JSON, so that a mistake made as text can be put right here. */
  show(spec) {
    this.#root = { spec };
    const place = {
      holder: this.#root,
      loc: ["spec"],
      title: "Type",
      types: typesOf(schemaAt(["spec"])),
      description: "Automatic, or as in the model to start from.",
    };
    fill(this.element, this.#node(place));
  }

  #reshape({ holder, loc }, node) {
    if (node !== undefined) holder[loc.at(-1)] = node;
    else if (Array.isArray(holder)) holder.splice(loc.at(-1), 1);
    else delete holder[loc.at(-1)];
    this.#onChange(this.#root.spec, true);
    this.show(this.#root.spec);
    focusWithin(elementAt(this.element, loc));
  }

  #node(place) {
    const { holder, loc, title, types, required } = place;
    const node = holder[loc.at(-1)];
    const type = types.get(node?.type);
    const choices = [...types.keys()].map((type) => [type, specTitle({ type })]);
    if (!required || !type) choices.unshift([undefined, required ? "" : "Default"]);
    const chooser = choice(choices, node?.type, (name) =>
      this.#reshape(place, name && retyped(node, types, name)),
    );
    const about = type?.description ?? place.description;
    // The head is marked, and not the whole, so that an error stands above the members.
    const head = h(
      "div.head",
      field(title, chooser, about),
      this.#actions(place, node),
    );
    return h(
      "div.member",
      { role: "group", "aria-label": loc.length > 1 ? title : "Whole ensemble" },
      placed(loc, head),
      type && this.#parameters(loc, node, type),
      type && slotsOf(type).map((slot) => this.#slot(loc, node, slot)),
    );
  }

  #actions(place, node) {
    const action = (text, title, result) => {
      const onclick = () => this.#reshape(place, result);
      return h("button.quiet", { type: "button", title, onclick }, text);
    };
    const [outer, inner] = [wrapped(node, place.types), membersOf(node, place.types)];
    const hasSiblings = Array.isArray(place.holder) && place.holder.length > 1;
    return h(
      "div.actions",
      outer && action("Wrap", "Make this a member of a new ensemble", outer),
      inner.length === 1 && action("Unwrap", "Keep only its member", inner[0]),
      hasSiblings && action("Remove", "Remove this member", undefined),
    );
  }

  /** Those that are set, and the others on request. */
  #parameters(loc, node, type) {
    const [slot] = slotsOf(type);
    const paths = () => asChoices(parameterPaths(node[slot?.name], slot?.types));
    const draw = ([name, schema]) => {
      const set = (value) => {
        if (value === undefined) delete node[name];
        else node[name] = value;
        this.#onChange(this.#root.spec, false);
      };
      return parameter([...loc, name], schema, node[name], set, orTyped(among(paths)));
    };
    const all = parametersOf(type);
    const { shown = [], more = [] } = Object.groupBy(all, ([name]) =>
      name in node || all.length <= FEW_PARAMETERS ? "shown" : "more",
    );
    const unknown = Object.keys(node)
      .filter((name) => !Object.hasOwn(type.properties, name))
      .map((name) => [name, {}]);
    const others = h("div.fields");
    const ontoggle = () => others.hasChildNodes() || fill(others, more.map(draw));
    const summary = h("summary", shown.length > 0 ? "More parameters" : "Parameters");
    return [
      h("div.fields.slot", [...shown, ...unknown].map(draw)),
      more.length > 0 && h("details", { ontoggle }, summary, others),
    ];
  }

  #slot(parent, node, slot) {
    const loc = [...parent, slot.name];
    if (!slot.many) {
      return this.#node({ ...slot, holder: node, loc, title: words(slot.name) });
    }
    const holder = Array.isArray(node[slot.name]) ? node[slot.name] : [];
    const at = (i) => ({ ...slot, holder, loc: [...loc, i], title: `Member ${i + 1}` });
    const onclick = () => {
      node[slot.name] = holder;
      this.#reshape(at(holder.length), newMember(slot));
    };
    return [
      holder.map((_, i) => this.#node(at(i))),
      placed(
        loc,
        h("div.row", h("button", { type: "button", onclick }, "Add a member")),
      ),
    ];
  }
}
