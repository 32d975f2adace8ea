"""One channel of numbers as keys worth predicting, and the side streams that restore every bit.

values -> missing values (NaN, infinities, sentinels) and the rest
floats -> steps on a lattice and residuals, in units of the last place; or their own keys
steps  -> multiples of a factor and remainders
those  -> themselves, or their ranks among the distinct ones
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.ledger import Account
from kcomplex.compressors.signals.differences import (
    code_differences,
    excerpts,
    plan_histogram,
    rough_rate,
)
from kcomplex.compressors.signals.keys import (
    INTEGERS,
    MANTISSA_BITS,
    common_shift,
    float_keys,
    from_ordered_bits,
    key_values,
    ordered_bits,
)
from kcomplex.compressors.signals.lattice import Lattice, code_lattice, find_lattice
from kcomplex.compressors.signals.preprocess import factored, find_missing, unwrapped

_NONE = np.zeros(0, np.int64)
_RANK_GAIN_BITS = 0.25  # For each value: ranks bend a signal, so they must clearly pay.


class Channel(NamedTuple):
    """The pieces. A decoder first learns those that `code_scheme` states."""

    missing: NDArray[np.bool_]
    keys: NDArray[np.int64] = _NONE  # Of the values that are not missing.
    shift: int = INTEGERS
    lattice: Lattice | None = None
    factor: int = 1
    alphabet: NDArray[np.int64] = _NONE
    missing_words: NDArray[np.int64] = _NONE
    remainders: NDArray[np.int64] = _NONE
    ulp_residuals: NDArray[np.int64] = _NONE

    @property
    def key_shift(self) -> int:
        """How `keys` are to be read as values."""
        return INTEGERS if self.alphabet.size else self.shift


def split_channel(values: NDArray[Any]) -> Channel:
    """Take integers or floats apart."""
    missing = find_missing(values)
    kept = values[~missing] if missing.any() else values
    shift, lattice, ulp_residuals = INTEGERS, None, _NONE
    if values.dtype.kind != "f":
        steps = unwrapped(kept)
    elif lattice := find_lattice(kept, shift := common_shift(kept.astype(np.float64))):
        shift, steps, ulp_residuals = INTEGERS, lattice.steps(kept), lattice.ulp_residuals(kept)
    else:
        if np.count_nonzero(kept == 0) > 1:  # No law of floats gives zero a fair share.
            missing = missing | (values == 0)
        steps = float_keys(values[~missing].astype(np.float64), shift)
    factor, keys, remainders = factored(steps) if shift == INTEGERS else (1, steps, _NONE)
    return Channel(
        missing,
        keys,
        shift,
        lattice,
        factor,
        _NONE,
        _words(values[missing]),
        remainders,
        ulp_residuals,
    )


def ranked(channel: Channel) -> tuple[Channel, float] | None:
    """The channel with ranks for keys, and the bits of its alphabet, if that looks shorter."""
    keys = channel.keys
    probed = keys[:: 1 + keys.size // 4096]
    if keys.size < 16 or np.unique(probed).size > 0.99 * probed.size:
        return None
    ordered = np.sort(keys)
    alphabet = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    if not 2 < alphabet.size <= min(0.8 * keys.size, 0.95 * (int(ordered[-1]) - int(ordered[0]))):
        return None
    stretches = excerpts(keys)
    gain = (
        rough_rate(stretches) - rough_rate(np.searchsorted(alphabet, stretches)) - _RANK_GAIN_BITS
    )
    if gain <= 0 or gain * keys.size < (bits := plan_histogram(alphabet).bits):
        return None
    return channel._replace(keys=np.searchsorted(alphabet, keys), alphabet=alphabet), bits


def side_bits(channel: Channel) -> float:
    """About how many bits the missing values, remainders and ulp residuals take."""
    streams = [channel.missing.astype(np.int64), channel.missing_words] * bool(
        channel.missing_words.size
    )
    return sum(
        plan_histogram(each).bits
        for each in [*streams, channel.remainders, channel.ulp_residuals]
        if each.any()
    )


def code_scheme(
    coder: Coder, channel: Channel, dtype: np.dtype[Any], account: Account, column: int
) -> Channel:
    """Code what must be known before the keys. The account is by step and channel."""
    missing, missing_words = channel.missing, channel.missing_words
    shift, lattice, factor, alphabet = INTEGERS, None, 1, _NONE
    if coder.flag(missing_words.size > 0, odds_against=7):
        with account.charging((slice(None), column)):
            missing = _code_stream(coder, missing.size, missing.astype(np.int64)) != 0
        with account.charging((missing, column)):
            missing_words = _code_stream(coder, int(missing.sum()), missing_words)
    if dtype.kind == "f":
        if coder.flag(channel.lattice is not None):
            lattice = code_lattice(coder, channel.lattice or Lattice())
        else:
            least = MANTISSA_BITS - np.finfo(dtype).nmant
            shift = least + coder.natural(channel.shift - least)
            require(shift <= MANTISSA_BITS, "a float has too few bits")
    if shift == INTEGERS:
        factor = coder.natural(channel.factor - 1) + 1
        require(factor < 1 << 63, "a factor is out of range")
    if coder.flag(channel.alphabet.size > 0, odds_against=7):
        count = coder.natural(channel.alphabet.size - 1) + 1
        require(count <= missing.size, "an alphabet is larger than its data")
        with account.charging((slice(count), column)):
            alphabet = _code_stream(coder, count, channel.alphabet)
    return channel._replace(
        missing=missing,
        shift=shift,
        lattice=lattice,
        factor=factor,
        alphabet=alphabet,
        missing_words=missing_words,
    )


def code_rest(
    coder: Coder, channel: Channel, dtype: np.dtype[Any], account: Account, column: int
) -> NDArray[Any]:
    """Code what follows the keys; return the values."""
    steps, kept = channel.keys, ~channel.missing
    if channel.alphabet.size:
        steps = channel.alphabet.take(steps, mode="clip")
    if channel.factor > 1:
        with account.charging((kept, column)):
            steps = steps * channel.factor + _code_stream(coder, steps.size, channel.remainders)
    if channel.lattice:
        words = channel.lattice.words(steps, dtype)
        for group in _ulp_groups(steps):
            if coder.flag(
                not coder.decoding and bool(channel.ulp_residuals[group].any()), odds_against=3
            ):
                with account.charging((np.flatnonzero(kept)[group], column)):
                    ulp_residuals = _NONE if coder.decoding else channel.ulp_residuals[group]
                    words[group] += _code_stream(coder, int(group.sum()), ulp_residuals)
    elif channel.shift != INTEGERS:
        with np.errstate(all="ignore"):
            words = ordered_bits(key_values(steps, channel.shift).astype(dtype))
    else:
        words = steps
    if channel.missing_words.size:
        merged = np.zeros(kept.size, np.int64)
        merged[kept], merged[channel.missing] = words, channel.missing_words
        words = merged
    return from_ordered_bits(words, dtype) if dtype.kind == "f" else words.astype(dtype)


def _ulp_groups(steps: NDArray[np.int64]) -> Iterator[NDArray[np.bool_]]:
    """Zero is apart: it has two signs, and floats lie so close there that any residual is vast."""
    yield steps == 0
    yield steps != 0


def _code_stream(coder: Coder, size: int, values: NDArray[np.int64]) -> NDArray[np.int64]:
    return code_differences(coder, size, None if coder.decoding else values)


def _words(values: NDArray[Any]) -> NDArray[np.int64]:
    return ordered_bits(values) if values.dtype.kind == "f" else values.astype(np.int64)
