"""Writing a tree's splits and leaves in their stored form (see `tree_layout`)."""

import numpy as np

from app.ml.arrays import OutFloats2D, OutInts
from app.ml.kernels.boosting.losses import LOG_LOSS
from app.ml.kernels.boosting.state import BY_BIN, FitSettings, FitState, rows_in
from app.ml.kernels.boosting.vector_leaves import class_step
from app.ml.kernels.compiling import step
from app.ml.kernels.tree_layout import leaf_word, set_word, threshold_word


@step
def write_split(fit: FitState, number: int, words: OutInts) -> None:
    """In a set, codes that no training row has go with most rows."""
    parent, split, tree = fit.nodes[number], fit.splits[number], fit.tree[0]
    left, right = fit.nodes[parent.left], fit.nodes[parent.left + 1]
    feature, count_bits = fit.table.features[split.feature], fit.settings.count_bits
    codes, jump = fit.table.codes[feature.first_bin :], tree.words - parent.word
    majority = int(rows_in(right.packed, count_bits) > rows_in(left.packed, count_bits))
    left.word, right.word, tree.words = tree.words, tree.words + 1, tree.words + 2
    if feature.is_set:
        words[parent.word], members = set_word(feature.id, jump), words[tree.words :]
        for i in range(feature.set_words):
            members[i] = -majority
        for level in range(feature.bins):
            code = np.int64(codes[level])
            members[code >> 6] ^= (fit.rows.sides[BY_BIN, level] ^ majority) << (
                code & 63
            )
        tree.words += feature.set_words
    else:
        threshold = int(np.int64(codes[split.cut]))
        words[parent.word] = threshold_word(
            feature.id, jump, threshold, split.missing_right
        )


@step
def _shrunk(value: float, settings: FitSettings) -> float:
    most = settings.largest_step
    return settings.learning_rate * min(max(value, -most), most)


@step
def write_leaves(fit: FitState, words: OutInts, values: OutFloats2D) -> int:
    """Count them too, and leave each with what its rows' scores are to change by."""
    tree, settings, leaf = fit.tree[0], fit.settings, 0
    unit = 1.0 if settings.leaf_quantile else tree.hessian_scale / tree.gradient_scale
    for number in range(tree.nodes):
        node = fit.nodes[number]
        if node.left:
            continue
        value = values[leaf, 0] = _shrunk(node.value * unit, settings)
        node.value = np.exp(value) if settings.loss == LOG_LOSS else value
        for score in range(len(fit.classes.halves)):
            value = _shrunk(class_step(fit, score, leaf), settings)
            values[leaf, score], fit.classes.values[score, leaf] = value, np.exp(value)
        words[node.word], leaf = leaf_word(settings.first_leaf + leaf), leaf + 1
    return leaf
