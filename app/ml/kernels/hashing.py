"""A linear hash of whole numbers, modulo a prime. ONNX can compute it too."""

import numpy as np

HASH_BITS = 31
PRIME = 2**HASH_BITS - 1
# Stored models depend on these: successive powers of a primitive root.
FACTORS = np.array([pow(950_706_376, power + 1, PRIME) for power in range(24)])
