"""The nodes that wait to be split, as a binary heap by their priority."""

from app.ml.arrays import OutInts
from app.ml.kernels.boosting.state import Nodes, Record
from app.ml.kernels.compiling import step


@step
def push(queue: OutInts, nodes: Nodes, tree: Record, number: int) -> None:
    at, tree.queued = tree.queued, tree.queued + 1
    while at and nodes[queue[at - 1 >> 1]].priority < nodes[number].priority:
        queue[at], at = queue[at - 1 >> 1], at - 1 >> 1
    queue[at] = number


@step
def pop(queue: OutInts, nodes: Nodes, tree: Record) -> int:
    tree.queued -= 1
    first, last, at = queue[0], queue[tree.queued], 0
    while 2 * at + 1 < tree.queued:
        child = 2 * at + 1
        if child + 1 < tree.queued:
            child += nodes[queue[child + 1]].priority > nodes[queue[child]].priority
        if nodes[queue[child]].priority <= nodes[last].priority:
            break
        queue[at], at = queue[child], child
    queue[at] = last
    return int(first)
