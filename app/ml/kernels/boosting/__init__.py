"""Histogram gradient boosting. `grower` steers, and `state` has what all parts share.

For each tree, `gradients` turns every row's derivatives into integers. `rows` divides
the rows among the nodes, `histograms` adds them up by bin, `splitter` finds each node's
best split, and `leaves` sets the values. `tasks` shares those steps among threads.

Sums of integers are the same in any order, so threads cannot change a model.
"""
