"""The one tree grower: classes or numbers, weights, missing values and categories.

`tree` grows depth first. It asks `lanes` for random cuts and for the best split of a
tiny node, and `histograms` for that of any other. All three work on a `node`.
"""
