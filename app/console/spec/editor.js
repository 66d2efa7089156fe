// A text area for a spec, which marks each mistake where it stands.

import { fill, h } from "../ui/dom.js";
import { Fault, locate, scan } from "./scan.js";

export const specText = (spec) => JSON.stringify(spec, null, 2) ?? "";

export class SpecEditor {
  #input = h("textarea", {
    "aria-label": "Spec",
    "aria-describedby": "spec-faults",
    spellcheck: "false",
    autocapitalize: "off",
  });
  // The text area is transparent, and lies on a copy of its text that holds the marks.
  #backdrop = h("div.backdrop", { "aria-hidden": "true" });
  #messages = h("ul.faults.slot", { id: "spec-faults", "aria-live": "polite" });
  element = h("div", h("div.editor", this.#backdrop, this.#input), this.#messages);

  constructor(onInput) {
    this.#input.oninput = onInput;
  }

  get text() {
    return this.#input.value;
  }

  set text(text) {
    this.#input.value = text;
    this.#show([]);
  }

  /** {spec}, which a blank text leaves undefined. Null, with a mark, if it is not JSON. */
  read() {
    try {
      const spec = this.text.trim()
        ? scan(this.text) && JSON.parse(this.text)
        : undefined;
      this.#show([]);
      return { spec };
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      this.#show([error]);
      return null;
    }
  }

  /** Marks the API's errors, whose `loc` starts within the spec. */
  refuse(errors) {
    const root = scan(this.text);
    this.#show(errors.map(({ loc, msg }) => new Fault(msg, locate(root, loc))));
  }

  #show(faults) {
    this.#input.ariaInvalid = String(faults.length > 0);
    fill(this.#backdrop, markedLines(this.#input.value, faults));
    fill(
      this.#messages,
      faults.map((fault) => message(this.#input, fault)),
    );
  }

  goToFirstFault() {
    this.#messages.querySelector("button").click();
    this.#messages.scrollIntoView({ block: "nearest" });
  }
}

function markedLines(text, faults) {
  let next = 0;
  return text.split("\n").map((line) => {
    const offset = next;
    next += line.length + 1;
    const fault = faults.find(({ start }) => offset <= start && start < next);
    if (!fault) return h("div", line);
    const [start, end] = [fault.start - offset, fault.end - offset];
    return h(
      "div.faulty",
      line.slice(0, start),
      h("mark", line.slice(start, end)),
      line.slice(end),
    );
  });
}

function message(input, { message, start }) {
  const line = input.value.slice(0, start).split("\n").length;
  const onclick = () => {
    input.setSelectionRange(start, start);
    input.focus();
  };
  return h(
    "li",
    h("button.link", { type: "button", onclick }, `Line ${line}`),
    " ",
    message,
  );
}
