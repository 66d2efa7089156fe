// The fields that choose the time that a monitor covers, and its step.

import { field, instantOf, select } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { words } from "../ui/format.js";
import { DAY_MS, STEP_MS } from "./timeline.js";

const STEPS = Object.keys(STEP_MS);
const USUAL = { length: 30 * DAY_MS, step: "day" };
const WINDOWS = [
  [{ length: STEP_MS.hour, step: "minute" }, "The last hour"],
  [{ length: DAY_MS, step: "hour" }, "The last 24 hours"],
  [{ length: 7 * DAY_MS, step: "day" }, "The last 7 days"],
  [USUAL, "The last 30 days"],
  [{ length: 365 * DAY_MS, step: "week" }, "The last year"],
  [{ step: "day" }, "Between two times"],
];

/** `read()` gives the monitor's query. */
export function windowFields() {
  const span = select(WINDOWS, USUAL);
  const step = select(
    STEPS.map((name) => [name, words(name)]),
    USUAL.step,
  );
  const [from, until] = [0, 1].map(() => h("input", { type: "datetime-local" }));
  const ends = [field("From", from), field("Until", until)];
  span.onchange = () => {
    step.selectedIndex = STEPS.indexOf(span.chosen.step);
    for (const end of ends) end.hidden = Boolean(span.chosen.length);
  };
  span.onchange();

  function read() {
    const { length } = span.chosen;
    const times = length
      ? { since: new Date(Date.now() - length).toISOString() }
      : { since: instantOf(from), until: instantOf(until) };
    if (times.since > (times.until ?? new Date().toISOString())) {
      throw new Error("The window starts after it ends.");
    }
    const query = Object.entries({ ...times, step: step.chosen });
    return new URLSearchParams(query.filter(([, value]) => value));
  }
  return { fields: [field("Window", span), ends, field("Step", step)], read };
}
