// A text area for a spec, which marks each mistake where it stands.

import { fill, h } from "../ui/dom.js";
import { Fault, locate, scan } from "./scan.js";

export function specEditor(onEdit) {
  const input = h("textarea", {
    "aria-label": "Spec",
    "aria-describedby": "spec-faults",
    spellcheck: "false",
    autocapitalize: "off",
    oninput: () => {
      check();
      onEdit();
    },
  });
  // The text area is transparent, and lies on a copy of its text that holds the marks.
  const backdrop = h("div.backdrop", { "aria-hidden": "true" });
  const messages = h("ul.faults.slot", { id: "spec-faults", "aria-live": "polite" });

  function show(faults) {
    input.ariaInvalid = String(faults.length > 0);
    fill(backdrop, markedLines(input.value, faults));
    fill(
      messages,
      faults.map((fault) => message(input, fault)),
    );
    return faults.length === 0;
  }

  function check() {
    try {
      scan(input.value);
      return show([]);
    } catch (error) {
      if (error instanceof Fault) return show([error]);
      throw error;
    }
  }

  return {
    element: h("div", h("div.editor", backdrop, input), messages),
    write(spec) {
      input.value = JSON.stringify(spec, null, 2);
      check();
    },
    /** The spec, or undefined if the text is not JSON. */
    read() {
      if (check()) return JSON.parse(input.value);
      messages.querySelector("button").click();
    },
    /** Marks the API's errors, whose `loc` starts within the spec. */
    refuse(errors) {
      const root = scan(input.value);
      show(errors.map(({ loc, msg }) => new Fault(msg, locate(root, loc))));
      messages.querySelector("button").click();
    },
  };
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
