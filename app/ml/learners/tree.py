"""Decision trees, by our own grower."""

from app.errors import InvalidInputError
from app.ml.context import Context
from app.ml.data.sample import Sample
from app.ml.fitting import fitter
from app.ml.kernels.growing.tree import grow_tree
from app.ml.kernels.tree_layout import MOST_LEAVES
from app.ml.plan.forest import Forest
from app.spec.learners import TreeSpec
from app.spec.values import count_of


@fitter.register
def fit_tree(spec: TreeSpec, sample: Sample, context: Context) -> Forest:
    table, space = sample.table, sample.table.batch.space
    words, values, has_sets = grow_tree(
        *table.tree_codes,
        space.bins,
        space.levels,
        table.targets,
        table.classes,
        sample.rows,
        sample.weights,
        sample.features,
        count_of(spec.max_features, len(sample.features)),
        spec.max_depth or len(sample),
        spec.min_samples_split,
        spec.min_samples_leaf,
        spec.splitter == "random",
        context.seed,
    )
    if len(words) // 2 + table.classes > MOST_LEAVES:
        raise InvalidInputError(
            "model_too_large",
            f"A tree grew past {MOST_LEAVES:,} leaves; set 'max_depth', "
            "'min_samples_leaf' or 'max_samples'.",
        )
    return Forest.of_tree(words, values, has_sets)
