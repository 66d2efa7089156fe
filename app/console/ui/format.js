// Writes numbers, sizes and times for people.

const writer = (options) => new Intl.NumberFormat("en", options).format;
const whole = writer({ maximumFractionDigits: 0 });
const rounded = writer({ maximumSignificantDigits: 4 });
const threeDigits = writer({
  minimumSignificantDigits: 3,
  maximumSignificantDigits: 3,
});
const moment = new Intl.DateTimeFormat(undefined, {
  dateStyle: "medium",
  timeStyle: "short",
});

export const NOTHING = "–";

export const isNumeric = ({ type }) => type === "integer" || type === "number";

export function number(value) {
  if (value == null) return NOTHING;
  if (typeof value !== "number") return String(value);
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  return size >= 1000 ? whole(value) : rounded(value);
}

/** Keeps trailing zeros, so that a column of scores lines up. */
export function score(value) {
  const size = Math.abs(value);
  if (value == null || size >= 1000 || (size > 0 && size < 1e-4)) return number(value);
  return size >= 0.01 || size === 0
    ? value.toFixed(size < 10 ? 3 : size < 100 ? 2 : 1)
    : threeDigits(value);
}

/** A table's cell. Whole numbers keep every digit, since they may be ids or years. */
export const cell = (value) =>
  typeof value === "number" && !Number.isInteger(value)
    ? String(Number(value.toPrecision(7)))
    : String(value ?? NOTHING);

export const signed = (value) => `${value > 0 ? "+" : ""}${score(value)}`;

/** With as many digits as it takes to tell `values` apart, such as a range's ends. */
export function distinctly(values, write = number) {
  const wanted = new Set(values).size;
  let texts = values.map((value) => write(value));
  for (let digits = 5; new Set(texts).size < wanted && digits <= 17; digits++) {
    texts = values.map(writer({ maximumSignificantDigits: digits }));
  }
  return texts;
}

export const range = (low, high, write = number) =>
  distinctly([low, high], write).join(" to ");

export const percent = writer({ style: "percent", maximumFractionDigits: 1 });

const finePercent = writer({
  style: "percent",
  maximumFractionDigits: 1,
  maximumSignificantDigits: 2,
  roundingPriority: "morePrecision",
});

/** A percentage that keeps the digits of a rare event. */
export const probability = (value) =>
  value > 0 && value < 1e-6 ? "<0.0001%" : finePercent(value);

/** Likewise, with as many digits as it takes to tell them apart. */
export const probabilities = (values) =>
  distinctly(
    values.map((value) => value * 100),
    (value) => probability(value / 100).slice(0, -1),
  ).map((text) => `${text}%`);

/** A change of a probability, in percentage points. */
export const points = (change) =>
  `${change > 0 ? "+" : ""}${(change * 100).toFixed(1)} pts`;

export const count = (n, noun, nouns = `${noun}s`) =>
  `${whole(n)} ${n === 1 ? noun : nouns}`;

export function bytes(size) {
  const step = Math.min(3, Math.floor(Math.log10(Math.max(size, 1)) / 3));
  return `${Number((size / 1000 ** step).toPrecision(3))} ${["B", "kB", "MB", "GB"][step]}`;
}

export function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(seconds < 1 ? 2 : 1)} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** A table's date or time, which is in UTC and must not shift with the reader's zone. */
export function date(iso) {
  const timeStyle = /T(?!00:00:00(Z|$))/.test(iso) ? "short" : undefined;
  const options = { dateStyle: "medium", timeStyle, timeZone: "UTC" };
  return new Date(iso).toLocaleString(undefined, options);
}

/** How to write a dataset's column's values: years without a comma, dates as dates. */
export function writerOf({ type, min, max }) {
  if (type === "datetime") return date;
  const years = type === "integer" && min >= 1000 && max <= 2200;
  return years ? (value) => String(Math.round(value)) : number;
}

export const when = (iso) => moment.format(new Date(iso));

/** "Batch prediction" for `batch_prediction`. For the API's names, not users'. */
export const words = (name) =>
  name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

export const listed = (phrases) => new Intl.ListFormat("en-GB").format(phrases);

export const modelTitle = ({ name, version }) => `${name}@${version}`;
