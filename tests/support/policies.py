"""Generated insurance policies, whose true means and quantiles are known."""

import numpy as np

POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}
LEVELS = [0.1, 0.5, 0.9]


def policies(objective, rows=2000, seed=0, exposed=False):
    """Named columns with a target that suits the objective, and each row's mean."""
    rng = np.random.default_rng(seed)
    age, power = rng.uniform(-1, 1, (2, rows))
    region = rng.integers(4, size=rows)
    years = rng.uniform(0.1, 2, rows) if exposed else np.ones(rows)
    means = years * np.exp(age - 0.7 * power + 0.5 * (region % 2) - 0.5)
    if objective == "poisson":
        targets = rng.poisson(means) * 1.0
    elif objective == "tweedie":  # A Poisson number of gamma claims.
        targets = rng.gamma(rng.poisson(np.sqrt(means)), np.sqrt(means))
    else:
        targets = rng.gamma(2, means / 2)
    columns = {"age": age, "power": power, "region": [f"r{r}" for r in region]}
    return columns | ({"years": years} if exposed else {}) | {"y": targets}, means
