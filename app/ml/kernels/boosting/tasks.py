"""The steps of growing a tree that threads share, and how each is divided."""

from app.ml.kernels.boosting.gradients import compute_gradients
from app.ml.kernels.boosting.histograms import fill, finish, merge
from app.ml.kernels.boosting.leaves import refit_leaves
from app.ml.kernels.boosting.losses import LOG_LOSS
from app.ml.kernels.boosting.rows import add_leaves, partition
from app.ml.kernels.boosting.splitter import search_column
from app.ml.kernels.boosting.state import FitState
from app.ml.kernels.boosting.vector_leaves import apply_vectors, sum_classes
from app.ml.kernels.compiling import step, subroutine
from app.ml.kernels.fork_join import IDLE, OFFERED, TAKEN, change, take_back, wait_while

GRADIENTS, PARTITION, SEARCH, REFIT, SUM_CLASSES, ADD_LEAVES = range(6)
# With this many blocks for each thread, threads divide the columns and not the rows.
_BLOCKS_PER_THREAD = 4


@step
def _is_wide(fit: FitState) -> bool:
    return bool(len(fit.table.blocks) >= _BLOCKS_PER_THREAD * fit.tree[0].parts)


@step
def _search_part(fit: FitState, part: int) -> None:
    """Each part has a run of columns. In a wide table it fills whole blocks of them."""
    table, tree, best = fit.table, fit.tree[0], fit.search.best[part]
    best[0].gain = best[1].gain = 0.0
    is_wide, cells = _is_wide(fit), fit.sums.cells[part]
    for i in range(len(table.blocks)):
        block = table.blocks[i]
        if is_wide and i * tree.parts // len(table.blocks) != part:
            continue
        shift = 0
        if is_wide:
            shift = block.first_cell  # All blocks share cells, which stay cached.
            for each in range(tree.parts):
                fill(fit, block, each, cells)
        for j in range(block.first_column, block.first_column + block.width):
            column = table.columns[j]
            if not is_wide:
                if int(column.position * tree.parts) != part:
                    continue
                merge(fit.sums, column, part, tree.parts)
            finish(fit, column, cells[2 * (column.first_cell - shift) :])
            for child in range(1 + (tree.large >= 0)):
                number = tree.large if child else tree.small
                search_column(fit, number, child, column, best[child], part)


@subroutine
def _do_part(fit: FitState, part: int) -> None:
    table, rows, nodes, tree = fit.table, fit.rows, fit.nodes, fit.tree[0]
    if tree.task == GRADIENTS:
        compute_gradients(rows, fit.settings, fit.classes.halves, tree, part)
    elif tree.task == PARTITION:
        if tree.parent >= 0:
            partition(table, rows, nodes, tree, part)
        if tree.fills and not _is_wide(fit):
            for i in range(len(table.blocks)):
                block = table.blocks[i]
                fill(fit, block, part, fit.sums.cells[part, 2 * block.first_cell :])
    elif tree.task == SEARCH:
        _search_part(fit, part)
    elif tree.task == REFIT:
        refit_leaves(fit, part)
    elif tree.task == SUM_CLASSES:
        sum_classes(fit, part)
    elif fit.settings.has_vector_leaves:
        apply_vectors(fit, part)
    else:
        add_leaves(rows, nodes, tree, part, fit.settings.loss == LOG_LOSS)


@subroutine
def run(fit: FitState, task: int) -> None:
    """Do all parts of a task, with whichever helpers take theirs up."""
    tree, signals = fit.tree[0], fit.signals
    tree.task = task
    for part in range(1, tree.parts):
        change(signals, part, IDLE, OFFERED)
    for part in range(tree.parts):
        if not part or take_back(signals, part):
            _do_part(fit, part)
    for part in range(1, tree.parts):
        wait_while(signals, part, TAKEN)


@subroutine
def assist(fit: FitState, part: int) -> None:
    """Do this part of each task that is offered, until the signal says to stop."""
    while wait_while(fit.signals, part, IDLE) == OFFERED:
        if change(fit.signals, part, OFFERED, TAKEN):
            _do_part(fit, part)
            change(fit.signals, part, TAKEN, IDLE)
