// The choice of a prediction interval, or for classes of a set of likely labels.

import { field, select } from "../ui/controls.js";
import { percent } from "../ui/format.js";

const LEVELS = [0.5, 0.8, 0.9, 0.95, 0.99];

/** Intervals come from validation, so a model that had none gets no field. */
export function levelField({ classes, metrics }, initial) {
  if (!metrics) return { read: () => undefined };
  const choices = LEVELS.map((level) => [level, percent(level)]);
  const level = select([[undefined, "None"], ...choices], initial);
  return {
    element: field(
      classes ? "Set of likely classes" : "Interval",
      level,
      "It holds the truth for this share of rows.",
    ),
    read: () => level.chosen,
  };
}
