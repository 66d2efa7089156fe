// The picker: a field that is typed into to search, and holds one choice or several.

import { get } from "../api/client.js";
import { fill, h, uniqueId } from "./dom.js";

const MATCHES_SHOWN = 50;

// A choice is [value, text, note?]. A source gives {choices, more} for the typed text.

/** A source over `choices`, or over what that function gives at the time. */
export const among = (choices) => (typed) => {
  const matches = (Array.isArray(choices) ? choices : choices()).filter(([, text]) =>
    text.toLowerCase().includes(typed.toLowerCase()),
  );
  // What was typed in full comes first, however many others contain it.
  matches.sort((a, b) => (b[1] === typed) - (a[1] === typed));
  const more = matches.length > MATCHES_SHOWN;
  return { choices: matches.slice(0, MATCHES_SHOWN), more };
};

/** A source over one of the API's lists. `choiceOf` gives null for an item to skip. */
export const fromList =
  (route, choiceOf, filter = {}) =>
  async (typed) => {
    const query = { ...filter, limit: MATCHES_SHOWN, ...(typed && { q: typed }) };
    const page = await get(`${route}?${new URLSearchParams(query)}`);
    const choices = page.items.map(choiceOf).filter(Boolean);
    return { choices, more: Boolean(page.next_cursor) };
  };

/** A source that also offers whatever is typed. */
export const orTyped = (source) => async (typed) => {
  const found = await source(typed);
  const isNew = typed && !found.choices.some(([value]) => value === typed);
  return {
    ...found,
    choices: isNew ? [...found.choices, [typed, typed]] : found.choices,
  };
};

/**
 * `.chosen` is the value, or with `multiple` the list of values. `initial` and
 * `.choose()` take a choice, or with `multiple` a list. It fires "change".
 */
export function picker(source, { initial, multiple, ...attributes } = {}) {
  let held = [];
  let offered = [];
  let active = 0;
  let search;
  let isTyped = false;
  let isStepped = false;
  const list = h("div.options", { role: "listbox", id: uniqueId(), hidden: true });
  const chips = h("div.row.slot");
  const input = h("input", {
    role: "combobox",
    autocomplete: "off",
    "aria-controls": list.id,
    "aria-expanded": "false",
    ...attributes,
  });
  const element = h("div.picker", h("div", input, list), chips);

  function hold(choices) {
    held = choices;
    isTyped = false;
    input.setCustomValidity("");
    input.value = multiple ? "" : (held[0]?.[1] ?? "");
    if (multiple) fill(chips, held.map(chip));
  }

  function change(choices) {
    hold(choices);
    close();
    element.dispatchEvent(new Event("change", { bubbles: true }));
  }

  function chip(choice) {
    const onclick = () => change(held.filter((other) => other !== choice));
    const remove = { type: "button", "aria-label": `Remove ${choice[1]}`, onclick };
    return h("span.badge.chip", choice[1], h("button.link", remove, "×"));
  }

  const take = (choice) => change(multiple ? [...held, choice] : [choice]);

  function offer(typed) {
    const failed = (error) => ({ choices: [], note: error.message });
    const asked = Promise.try(source, typed)
      .catch(failed)
      .then((found) => search === asked && show(found));
    search = asked;
  }

  function show({ choices, more, note }) {
    const taken = new Set(multiple ? held.map(([value]) => value) : []);
    offered = choices.filter(([value]) => !taken.has(value));
    const option = (choice, i) =>
      h(
        "div",
        { role: "option", id: `${list.id}-${i}`, onclick: () => take(choice) },
        h("span", choice[1]),
        choice[2] && h("small.muted", choice[2]),
      );
    note ??= more ? "Type to find others." : offered.length === 0 && "Nothing matches.";
    fill(list, offered.map(option), note && h("p.muted", note));
    list.hidden = list.children.length === 0;
    input.ariaExpanded = String(!list.hidden);
    activate(0);
  }

  function activate(index) {
    active = Math.max(0, Math.min(index, offered.length - 1));
    const options = [...list.querySelectorAll("[role=option]")];
    for (const [i, each] of options.entries()) each.ariaSelected = String(i === active);
    input.ariaActiveDescendantElement = options[active] ?? null;
    options[active]?.scrollIntoView({ block: "nearest" });
  }

  function close() {
    search = null;
    isStepped = false;
    offered = [];
    list.hidden = true;
    input.ariaExpanded = "false";
    input.ariaActiveDescendantElement = null;
  }

  input.onclick = () => {
    if (!multiple) input.select();
    offer(multiple ? input.value : "");
  };
  input.oninput = () => {
    isTyped = true;
    isStepped = false;
    // Text that is no choice stays, and holds up the form.
    input.setCustomValidity(input.value && "Choose from the list, or clear this.");
    offer(input.value);
  };
  input.onchange = (event) => event.stopPropagation(); // Typing is not yet a choice.
  const isTypedInFull = () => isTyped && input.value === offered[active][1];
  input.onblur = () => {
    if (!multiple && held.length > 0 && !input.value && !input.required) change([]);
    else if (offered[active] && (isStepped || isTypedInFull())) take(offered[active]);
    else if (!input.value) hold(held);
    close();
  };
  input.onkeydown = async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step && !(search && ["Enter", "Escape"].includes(event.key))) return;
    event.preventDefault();
    isStepped = Boolean(step && search);
    if (step) return search ? activate(active + step) : offer("");
    await search;
    if (event.key === "Enter") return offered[active] && take(offered[active]);
    hold(held);
    close();
  };
  list.onmousedown = (event) => event.preventDefault(); // The field keeps the focus.

  element.choose = (given) => hold(multiple ? (given ?? []) : given ? [given] : []);
  element.choose(initial);
  const chosen = () => (multiple ? held.map(([value]) => value) : held[0]?.[0]);
  return Object.defineProperty(element, "chosen", { get: chosen });
}

/** Texts as choices, each its own value. */
export const asChoices = (texts) => texts.map((text) => [text, String(text)]);

/** A picker of any texts, which may hold commas. Enter, or leaving it, adds one. */
export const textList = (texts = [], attributes = {}) =>
  picker((typed) => ({ choices: asChoices(typed ? [typed] : []), note: "" }), {
    multiple: true,
    initial: asChoices(texts),
    placeholder: "Type one, then Enter",
    ...attributes,
  });
