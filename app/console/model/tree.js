// Draws a resolved spec as a tree of its members.

import { h } from "../ui/dom.js";
import { number, percent, words } from "../ui/format.js";

const TITLES = {
  tree: "Decision tree",
  linear: "Linear model",
  mlp: "Neural net",
  knn: "Nearest neighbours",
  adaboost: "AdaBoost",
  xgboost: "XGBoost",
};
// These grow trees of their own, which are drawn as their member.
const OF_TREES = ["random_forest", "extra_trees", "gradient_boosting", "xgboost"];
const TREE_PARAMETERS = [
  "max_depth",
  "max_leaf_nodes",
  "min_samples_leaf",
  "max_features",
];
const PARAMETERS = [
  "learning_rate",
  "max_samples",
  "voting",
  "cv",
  "folds",
  "temperature",
  "alpha",
  "hidden_layer_sizes",
  "n_neighbors",
  ...TREE_PARAMETERS,
];
// Values that change nothing, and would crowd out those that do.
const NEUTRAL = {
  voting: "soft",
  temperature: 1,
  max_samples: 1,
  max_features: 1,
  min_samples_leaf: 1,
};
const PARAMETERS_SHOWN = 2;

export const specTitle = ({ type }) => TITLES[type] ?? words(type);

export const specTree = (spec) => h("ul.tree", branch({ spec }));

function branch({ spec, role, copies }) {
  const members = membersOf(spec);
  const many = copies > 1;
  return h(
    "li",
    h(
      `div.node.${members.length > 0 ? "ensemble" : ""}.${many ? "many" : ""}`,
      h(
        "div",
        h("strong", specTitle(spec)),
        many && h("b", `× ${number(copies)}`),
        role && h("b", role),
      ),
      parameters(spec),
    ),
    members.length > 0 && h("ul", members.map(branch)),
  );
}

function membersOf(spec) {
  const copies = spec.n_estimators;
  if (OF_TREES.includes(spec.type)) {
    const own = Object.fromEntries(TREE_PARAMETERS.map((name) => [name, spec[name]]));
    return [{ spec: { ...own, type: "tree" }, copies }];
  }
  if (spec.estimator) return [{ spec: spec.estimator, copies }];
  if (!spec.estimators) return [];
  const total = spec.weights?.reduce((sum, weight) => sum + weight);
  const role = (i) => spec.weights && percent(spec.weights[i] / total);
  const members = spec.estimators.map((member, i) => ({ spec: member, role: role(i) }));
  if (spec.final_estimator)
    members.push({ spec: spec.final_estimator, role: "combines them" });
  return members;
}

function parameters(spec) {
  const onMember = (name) =>
    OF_TREES.includes(spec.type) && TREE_PARAMETERS.includes(name);
  const telling = (name) => spec[name] != null && spec[name] !== NEUTRAL[name];
  return PARAMETERS.filter((name) => telling(name) && !onMember(name))
    .slice(0, PARAMETERS_SHOWN)
    .map((name) => h("small", `${name}: ${number(spec[name])}`));
}
