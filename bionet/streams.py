"""Random streams that depend on a seed, a replicate and a name, and on nothing else.

A stream is a 64-bit key, and its n-th draw is a hash of the key and n (SplitMix64; Steele, Lea
and Flood 2014). There is no state, so a draw never depends on lanes, cores or what ran before.
`draw` and `unit_interval` work on NumPy arrays, and compiled code calls them on single numbers.
"""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Keys = NDArray[np.uint64]


def draw(key: Any, index: Any) -> Any:
    """Draw number `index` of a stream: 64 random bits, which can also key a new stream."""
    bits = key + (np.uint64(index) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def unit_interval(bits: Any) -> Any:
    """Random bits as a number strictly between 0 and 1."""
    return (np.int64(bits >> np.uint64(12)) + 0.5) * 2.0**-52


def keys(seed: int, replicates: ArrayLike, *name: str) -> Keys:
    """The key of the named stream for each replicate."""
    digest = hashlib.blake2b(repr((int(seed), name)).encode(), digest_size=8).digest()
    return np.asarray(draw(np.frombuffer(digest, "<u8"), np.atleast_1d(replicates)))


def uniform(streams: Keys, count: int) -> NDArray[np.float64]:
    """The first `count` draws of each stream, between 0 and 1, along a new last axis."""
    return np.asarray(unit_interval(draw(streams[..., None], np.arange(count))))


def normal(streams: Keys, count: int) -> NDArray[np.float64]:
    """As `uniform`, from the standard normal distribution."""
    from scipy.special import ndtri

    return np.asarray(ndtri(uniform(streams, count)))


def generator(seed: int, *name: str, replicate: int = 0) -> np.random.Generator:
    """A NumPy generator for the named stream, for work that is done once a run."""
    return np.random.default_rng(keys(seed, replicate, *name))
