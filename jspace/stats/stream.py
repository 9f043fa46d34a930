"""Random numbers that are a pure function of a name and an index.

Word `i` of a stream is output `i` of SplitMix64, seeded with the first eight bytes (big-endian) of
the SHA-256 of the stream's name. It takes only 64-bit integer arithmetic, so it is the same on
every platform and NumPy version, and any word can be had without those before it.
"""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

_GAMMA = np.uint64(0x9E3779B97F4A7C15)


def mix(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's output function: a bijection in which every bit depends on every other."""
    words = words ^ (words >> np.uint64(30))
    words *= np.uint64(0xBF58476D1CE4E5B9)
    words ^= words >> np.uint64(27)
    words *= np.uint64(0x94D049BB133111EB)
    words ^= words >> np.uint64(31)
    return words


class Stream:
    """The stream whose name is its labels, joined by slashes."""

    def __init__(self, *labels: str | int) -> None:
        self.name = "/".join(map(str, labels))
        self.key: np.uint64 | NDArray[np.uint64] = np.uint64(_key(self.name))

    def fork(self, *labels: str | int) -> "Stream":
        return Stream(self.name, *labels)

    def words(self, index: Integers) -> NDArray[np.uint64]:
        states = index.astype(np.uint64)
        states += np.uint64(1)
        states *= _GAMMA
        states += self.key
        return mix(states)

    def below(self, index: Integers, bound: ArrayLike) -> Integers:
        """Integers in [0, bound). The remainder's bias is at most bound / 2⁶⁴."""
        words, divisor = self.words(index), np.asarray(bound, dtype=np.uint64)
        words -= words // divisor * divisor  # NumPy divides much faster than it takes remainders
        return words.view(np.int64)

    def uniform(self, index: Integers) -> Floats:
        """Numbers strictly between 0 and 1."""
        return ((self.words(index) >> np.uint64(12)).astype(np.float64) + 0.5) / 2.0**52

    def normal(self, index: Integers) -> Floats:
        return ndtri(self.uniform(index))

    def permutation(self, size: int) -> Integers:
        return np.argsort(self.words(np.arange(size)), kind="stable")


class Streams(Stream):
    """Several streams side by side: row k of an index [stream, ...] is read from stream k."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.key = np.array([[_key(name)] for name in names], dtype=np.uint64)

    def fork(self, *labels: str | int) -> "Streams":
        suffix = "/".join(map(str, labels))
        return Streams([f"{name}/{suffix}" for name in self.names])


def _key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8])


def grid(rows: Integers, *shape: int) -> Integers:
    """Indices [row, *shape] that give each of `rows` its own block of a stream."""
    size = int(np.prod(shape))
    return (rows[:, None] * size + np.arange(size)).reshape(len(rows), *shape)
