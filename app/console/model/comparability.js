// Which models' scores can be ranked against each other.

import { percent } from "../ui/format.js";

const quoted = (name) => `“${name}”`;

/**
 * What a model's scores depend on besides the model, by what to call a difference in it.
 * Out-of-bag rows, folds and a holdout all estimate one error, unless they go by time:
 * then they score other periods, at other distances.
 */
function conditions(model) {
  const { method, folds, test_size, group, time, inferred } = model.validation;
  const copies = inferred.some(({ kind }) => kind === "duplicates");
  const periods = time && [time, method, method === "kfold" ? folds : test_size];
  return {
    dataset: model.dataset_id,
    target: [model.target, model.task, model.classes],
    "positive class": model.positive_class,
    weights: model.options.weight,
    exposure: model.exposure,
    validation: [group, periods, copies && method !== "oob"],
  };
}

/** Scores rank only the models for which this is the same. */
export const comparabilityKey = (model) => JSON.stringify(conditions(model));

/** The names of the conditions in which `models` differ. */
export function differences(models) {
  const all = models.map(conditions);
  const differs = (name) =>
    new Set(all.map((each) => JSON.stringify(each[name]))).size > 1;
  return Object.keys(all[0] ?? {}).filter(differs);
}

/** A model's conditions as phrases, leaving out the usual ones. */
export function terms({ positive_class, options, exposure, validation }) {
  const { group, time, inferred } = validation;
  return [
    positive_class != null && `positive class ${quoted(positive_class)}`,
    options.weight && `weighted by ${quoted(options.weight)}`,
    exposure && `in proportion to ${quoted(exposure)}`,
    time &&
      `scored on later rows by ${quoted(time)}, in ${validationTitle(validation)}`,
    group && `scored on new values of ${quoted(group)}`,
    inferred.some(({ kind }) => kind === "duplicates") && "copies kept together",
  ].filter(Boolean);
}

const METHODS = {
  oob: () => "out-of-bag validation",
  kfold: ({ folds, time }) =>
    time ? `${folds} forward folds` : `${folds}-fold cross-validation`,
  holdout: ({ test_size }) => `a holdout of ${percent(test_size)}`,
  none: () => "no validation",
};

export const validationTitle = (validation) => METHODS[validation.method](validation);
