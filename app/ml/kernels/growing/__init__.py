"""The tree grower: CART for classes or numbers, with weights, NaN and categories.

`tree` grows depth first. It asks `simd_splitter` for random cuts and for the best split
of a tiny node, and `histogram_splitter` for that of any other. All work on a `node`.
"""
