"""Rounding and random numbers, in forms that loops can run in vector registers."""

import numpy as np

from app.ml.kernels.compiling import ix, step

# Adding this to a number below 2**51 leaves the nearest integer in the sum's low bits.
_ROUNDER = 1.5 * 2.0**52
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))


@step
def to_bits(number: float) -> int:
    return np.float64(number).view(np.int64)  # type: ignore[return-value]


@step
def from_bits(bits: int) -> float:
    return np.int64(bits).view(np.float64)


@step
def rounded(number: float) -> int:
    """For a size below 2**51. AVX2 has no instruction for this, or for the next."""
    return to_bits(number + _ROUNDER) - _ROUNDER_BITS


@step
def as_float(integer: int) -> float:
    return from_bits(integer + _ROUNDER_BITS) - _ROUNDER


@step
def mixed(seed: int, key: int) -> int:
    """A random 63-bit number for each key, whichever thread asks (SplitMix64)."""
    word = ix(seed) + ix(key + 1) * ix(0x9E3779B97F4A7C15)
    word = (word ^ word >> ix(30)) * ix(0xBF58476D1CE4E5B9)
    word = (word ^ word >> ix(27)) * ix(0x94D049BB133111EB)
    return int(np.int64((word ^ word >> ix(31)) >> ix(1)))


@step
def uniform(seed: int, key: int) -> float:
    """From 0 to 1. Like `mixed` in 32 bits, which vector registers can multiply."""
    word = np.uint32(np.uint32(key + seed) * np.uint32(0x9E3779B1))
    word = np.uint32(np.uint32(word ^ word >> np.uint32(16)) * np.uint32(0x85EBCA6B))
    word = np.uint32(np.uint32(word ^ word >> np.uint32(13)) * np.uint32(0xC2B2AE35))
    return float(np.int32(word >> np.uint32(1)) * 2.0**-31)
