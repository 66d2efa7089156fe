// Every field of a training request, besides its dataset and its spec.
//
// A field is {path, label, hint, control, applies?, about?}. It shows if it `applies`
// to the goal. Its value is dropped when what it is `about` changes. A control that
// brings its own labels has none here.

import { isNumeric } from "../ui/format.js";
import * as controls from "./controls.js";

const { columns, named, onOrOff, typed } = controls;

const SEVERAL = "Choose columns";

const theTarget = ({ request }) => request.target;
const byMethod = (method) => (goal) => goal.request.validation?.method === method;
const forObjective = (name) => (goal) => goal.request.objective === name;
const forNumbers = (goal) => goal.numbers;
const forTwoClasses = (goal) => goal.twoClasses;

export const ESSENTIALS = [
  {
    path: "target",
    label: "Target",
    hint: "The column to predict.",
    control: controls.target,
  },
  {
    path: "task",
    label: "Task",
    hint: "Automatic goes by the target's name and values.",
    control: named(),
    about: theTarget,
  },
  {
    path: "name",
    label: "Model name",
    hint: "A name that is in use gets a new version.",
    control: controls.modelName,
  },
];

const COLUMNS = [
  {
    path: "features",
    label: "Features",
    hint: "The only columns to learn from. By default, all that are usable.",
    control: columns(SEVERAL),
  },
  {
    path: "exclude",
    label: "Leave out",
    hint: "Such as what is not yet known when a prediction is needed.",
    control: columns(SEVERAL),
  },
  {
    path: "quantities",
    label: "Take as quantities",
    hint: "Numbers named like ids or postcodes are otherwise categories.",
    control: columns(SEVERAL, isNumeric),
  },
  {
    path: "weight",
    label: "Row weights",
    hint: "A column that says how much each row counts.",
    control: columns("All rows alike", isNumeric),
  },
  {
    path: "monotone",
    label: "Monotone in",
    hint: "Columns with which the prediction moves only one way. It needs boosting.",
    control: controls.directions,
    applies: (goal) => goal.numbers || goal.twoClasses,
  },
];

const VALIDATION = [
  {
    path: "validation.group",
    label: "Group",
    hint: "Rows that share this column's value, such as a patient's, are never split up.",
    control: columns("No column"),
  },
  {
    path: "validation.time",
    label: "Time",
    hint: "Every fit is scored only on rows that are later by this column.",
    control: columns("No column", (c) => c.type === "datetime" || isNumeric(c)),
  },
  {
    path: "validation.infer",
    label: "Without a group or time",
    hint: "Covey can find a clock, ids that repeat, and copies of rows.",
    control: onOrOff("Look for them", "The rows are independent"),
    applies: ({ request: { validation } }) => !validation?.group && !validation?.time,
  },
  {
    path: "validation.method",
    label: "Method",
    hint: "The stored model is always fitted on all rows.",
    control: named({
      oob: "Out of bag",
      kfold: "Cross-validation",
      none: "None: no metrics",
    }),
  },
  {
    path: "validation.folds",
    label: "Folds",
    control: typed(),
    applies: byMethod("kfold"),
  },
  {
    path: "validation.test_size",
    label: "Share held out",
    control: typed(),
    applies: byMethod("holdout"),
  },
];

const SCORING = [
  {
    path: "objective",
    label: "Objective",
    hint: "Automatic predicts the mean. Poisson is for counts, gamma and Tweedie for amounts.",
    control: named({ absolute_error: "Absolute error (the median)" }),
    applies: forNumbers,
    about: theTarget,
  },
  {
    path: "tweedie_power",
    label: "Tweedie power",
    hint: "Between 1 and 2.",
    control: typed("Default: 1.5"),
    applies: forObjective("tweedie"),
  },
  {
    path: "quantiles",
    label: "Quantiles",
    hint: "The levels to predict, with commas between.",
    control: typed("Such as 0.1, 0.5, 0.9"),
    applies: forObjective("quantile"),
  },
  {
    path: "exposure",
    label: "Exposure",
    hint: "A column that multiplies the prediction, such as years insured.",
    control: columns("No column", isNumeric),
    applies: (goal) => goal.logLink,
  },
  {
    path: "metric",
    label: "Metric",
    hint: "What searches and early stopping optimise.",
    control: controls.metric,
    about: ({ task, request }) => `${task} ${request.objective}`,
  },
  {
    path: "class_weight",
    control: controls.classWeights,
    applies: (goal) => goal.classes && goal.target,
    about: theTarget,
  },
  {
    path: "positive_class",
    label: "Positive class",
    hint: "Automatic takes true, 1 or yes, or else the rarer.",
    control: controls.positiveClass,
    applies: forTwoClasses,
    about: theTarget,
  },
  { path: "threshold", control: controls.threshold, applies: forTwoClasses },
  {
    path: "bounds.low",
    label: "Lowest prediction",
    hint: "By default 0, if no target is negative. 'none' lifts that.",
    control: typed(),
    applies: forNumbers,
    about: theTarget,
  },
  {
    path: "bounds.high",
    label: "Highest prediction",
    control: typed("No limit"),
    applies: forNumbers,
    about: theTarget,
  },
  {
    path: "trend",
    label: "Trend",
    hint: "With a time, a straight line can be carried on into the future.",
    control: onOrOff("Where it helps", "Never"),
    applies: forNumbers,
  },
];

const JOB = [
  {
    path: "from_model",
    label: "Start from a model",
    hint: "Whatever is left blank here is then as in that model.",
    control: controls.earlierModel,
  },
  {
    path: "seed",
    label: "Seed",
    hint: "The same seed gives the same model, unless a time budget plays a part.",
    control: typed("Default: 0"),
  },
  {
    path: "time_limit_s",
    label: "Time limit in seconds",
    hint: "The job fails once it has run for this long.",
    control: typed("The server's"),
  },
];

export const SECTIONS = [
  { title: "Columns", gist: "Features, row weights, directions", fields: COLUMNS },
  { title: "Validation", gist: "Groups, time, method", fields: VALIDATION },
  { title: "Scoring", gist: "Metric, and objective or threshold", fields: SCORING },
  { title: "Job", gist: "An earlier model, seed, time limit", fields: JOB },
];
