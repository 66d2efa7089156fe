// What a request asks to predict, as far as that can be told before it is sent.

const MOST_UNNAMED_CLASSES = 20;
const LOG_LINK = ["poisson", "gamma", "tweedie"];
const REGRESSION_METRICS = ["rmse", "mae", "r2"];

/** Undefined for a few whole numbers, which the server judges by name and spread. */
function likelyTask({ type, distinct } = {}) {
  if (!type) return undefined;
  if (distinct === 2 || !["integer", "number"].includes(type)) return "classification";
  if (type === "number" || distinct > MOST_UNNAMED_CLASSES) return "regression";
}

/** `classes` and `numbers` are both true while it may be either. */
export function goalOf(request, columns) {
  const target = columns.find(({ name }) => name === request.target);
  const task = request.task ?? (request.objective ? "regression" : likelyTask(target));
  const classes = task !== "regression";
  return {
    request,
    target,
    task,
    others: columns.filter((column) => column !== target),
    classes,
    numbers: task !== "classification",
    twoClasses: classes && target?.distinct === 2,
    logLink: LOG_LINK.includes(request.objective),
  };
}

export function suitsGoal(metric, { classes, numbers, logLink, request }) {
  if (metric === "deviance") return logLink;
  if (metric === "pinball") return request.objective === "quantile";
  return REGRESSION_METRICS.includes(metric) ? numbers : classes;
}

/** The classes that the dataset's profile knows of: the commonest, or else both ends. */
export function knownClasses({ top, distinct, min, max }) {
  if (top.length > 0) return top.map(({ value }) => value);
  return distinct === 2 ? [min, max] : [];
}
