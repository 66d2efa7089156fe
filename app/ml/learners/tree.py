"""Decision trees (CART on binned features), by our own grower."""

from app.errors import InvalidInputError
from app.ml.kernels.growing.tree import grow_tree
from app.ml.kernels.tree_layout import MOST_LEAVES
from app.ml.learners.base import OneStepLearner, kept_positive
from app.ml.plan.forest import Forest
from app.spec.learners import TreeSpec
from app.spec.values import count_of


class Tree(OneStepLearner[TreeSpec]):
    def fit(self) -> Forest:
        sample, table = self.sample, self.sample.table
        spec = self.spec.for_rows(len(sample))
        targets, unit = table.tree_targets
        words, values, has_sets = grow_tree(
            *table.tree_codes,
            table.batch.binning.bins,
            table.batch.binning.levels,
            targets,
            table.classes,
            sample.rows,
            sample.weights,
            sample.features,
            count_of(spec.max_features, len(sample.features)),
            spec.max_depth or len(sample),
            int(spec.min_samples_split),
            int(spec.min_samples_leaf),
            spec.splitter == "random",
            self.context.seed,
        )
        if len(words) // 2 + table.classes > MOST_LEAVES:
            raise InvalidInputError(
                "model_too_large",
                f"A tree grew past {MOST_LEAVES:,} leaves; set 'max_depth', "
                "'min_samples_leaf' or 'max_samples'.",
            )
        values = kept_positive(values if unit == 1 else values * unit, sample)
        return Forest.of_tree(words, values, has_sets)
