"""Generated tables whose target only a derived feature shows."""

import numpy as np


def interactions(effect, rows=3000, seed=0):
    """The target is one effect that no sum of single columns can give."""
    fixed, rng = np.random.default_rng(99), np.random.default_rng(seed)
    a, b, c = rng.integers(12, size=(3, rows))
    many, (x, z) = rng.integers(400, size=rows), rng.uniform(1, 5, (2, rows))
    size = np.exp(fixed.normal(size=12))[a] * x
    signals = {
        "target_statistics": fixed.normal(size=400)[many],
        "crosses": fixed.normal(size=(12, 12))[a, c],
        "arithmetic": np.sin(2 * (x - z)),
        "group_ratios": (x > 3) * 2.0,
        "nothing": np.zeros(rows),
    }
    levels = {"a": a, "b": b, "c": c, "many": many}
    columns = {name: [f"{name}{n}" for n in codes] for name, codes in levels.items()}
    numbers = {"size": size} if effect == "group_ratios" else {"x": x}
    return (
        columns | numbers | {"z": z, "y": signals[effect] + rng.normal(size=rows) / 5}
    )
