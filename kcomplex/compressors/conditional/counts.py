"""The compressors that count in given contexts: symbols, or the cells of a histogram."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.ledger import Account
from kcomplex.coding.values import code_alphabet
from kcomplex.compressors.compressor import MAX_SYMBOLS, Compressor, Job, Setting
from kcomplex.compressors.conditional.context_search import best_plan
from kcomplex.compressors.conditional.contexts import MAX_DEPTH, OWN, ContextCode, ContextPlan
from kcomplex.compressors.conditional.covariates import Covariate, covariates_of, given_words
from kcomplex.compressors.signals.bins import Bins, choose_bins
from kcomplex.compressors.signals.channel import Channel, code_rest, code_scheme, split_channel
from kcomplex.compressors.signals.differences import code_bins, code_in_bins
from kcomplex.compressors.signals.keys import INTEGERS, float_keys, key_values
from kcomplex.compressors.signals.shapes import Arrangement
from kcomplex.data.value import Data, Form
from kcomplex.numerics.dirichlet import KT_PRIOR

_HOPELESS = 1.2
_CELLS_PER_ROOT = 2  # Of the number of values; tuned on noisy rings.
_FLOAT_DIGITS = 40
_MOST_CELLS = 256


class GivenCounting(Compressor):
    """Each symbol by how often it came with such given values, and after such symbols."""

    def suits(self, job: Job) -> bool:
        return job.symbols is not None and job.symbols.alphabet.size > 1

    def write(self, coder: Coder, job: Job) -> str | None:
        if job.symbols is None:
            return None
        (alphabet, indices), form = job.symbols, job.data.form
        code = ContextCode(_covariates(job.given_parts, form), np.full(alphabet.size, KT_PRIOR))
        found = best_plan(code, indices, _strides(form)) if code.covariates else None
        if found is None or found[1] > _HOPELESS * job.bits_to_beat:
            return None
        code_alphabet(coder, form, alphabet)
        code.code_symbols(coder, code.code_plan(coder, found[0]), indices)
        return f"counting, {_words(code, found[0])}"

    def read(self, coder: Coder, setting: Setting) -> Data:
        form = setting.form
        alphabet, indices = code_alphabet(coder, form), np.zeros(form.size, np.int32)
        require(alphabet.size <= MAX_SYMBOLS, "an alphabet is too large")
        code = ContextCode(_covariates(setting.given_parts, form), np.full(alphabet.size, KT_PRIOR))
        code.code_symbols(coder, code.code_plan(coder, ContextPlan()), indices)
        return form.filled(alphabet[indices])


class _KeyHistogram(NamedTuple):
    """Bins of integer keys; or of floats, in units of 2^exponent, as their keys lie unevenly."""

    bins: Bins
    exponent: int = 0

    @classmethod
    def of(cls, channel: Channel) -> "_KeyHistogram":
        """The best for a channel."""
        if channel.key_shift == INTEGERS:
            return cls(choose_bins(channel.keys)[0])
        values = key_values(channel.keys, channel.key_shift)
        exponent = math.frexp(np.abs(values).max())[1] - _FLOAT_DIGITS
        steps = np.floor(np.ldexp(values, -exponent)).astype(np.int64)
        steps -= (steps == 0) & (values < 0)  # It underflowed.
        return cls(choose_bins(steps)[0], exponent)

    def code(self, coder: Coder, shift: int) -> "_KeyHistogram":
        """Code it; a decoder has any."""
        exponent = 0 if shift == INTEGERS else coder.integer(self.exponent)
        require(abs(exponent) < 1200, "a scale is out of range")
        return _KeyHistogram(code_bins(coder, self.bins), exponent)

    def cells(self, count: int, shift: int) -> tuple[list[int], NDArray[np.float64]]:
        """The first keys of equal parts of each bin, and about how many of `count` each holds."""
        wanted, roots = min(_CELLS_PER_ROOT * math.isqrt(count), _MOST_CELLS), self.bins.roots
        total, edges, priors = sum(root * root for root in roots), self.bins.edges[:1], []
        for high, root in zip(self.bins.edges[1:], roots, strict=True):
            low, mass = edges[-1], root * root
            parts = min(max((2 * mass * wanted + total) // (2 * total), 1), high - low)
            edges += [low + (high - low) * part // parts for part in range(1, parts + 1)]
            priors += [mass / parts + 1e-3] * parts
        require(len(priors) <= 1 << MAX_DEPTH, "a histogram has too many bins")
        if shift != INTEGERS:
            with np.errstate(over="ignore"):
                keys = float_keys(np.ldexp(np.array(edges, np.float64), self.exponent), shift)
            edges = [int(keys[0]) - 1, *keys[1:-1].tolist(), int(keys[-1]) + 1]
        return edges, np.array(priors)


class GivenHistogram(Compressor):
    """Numbers of any law, however it changes with the given values: it may have several modes.

    The code states the numbers' own histogram, and cuts it into cells of about equal mass. Each
    number is a cell, counted in its context, and then any place in that cell.
    """

    def suits(self, job: Job) -> bool:
        return job.data.form.is_numeric and (
            job.symbols is None or job.symbols.alphabet.size**2 > job.data.values.size
        )

    def write(self, coder: Coder, job: Job) -> str | None:
        form = job.data.form
        channel = split_channel(job.data.values.reshape(-1))
        if not channel.keys.size or not (covariates := _covariates(job.given_parts, form)):
            return None
        histogram = _KeyHistogram.of(channel)
        edges, priors = histogram.cells(channel.keys.size, channel.key_shift)
        cells = np.searchsorted(np.array(edges[1:-1], np.int64), channel.keys, "right").astype(
            np.int32
        )
        code = ContextCode(_kept(covariates, channel), priors)
        if (found := best_plan(code, cells, _strides(form))) is None:
            return None
        _code_numbers(coder, form, covariates, channel, (histogram, found[0], cells))
        return f"histogram, {_words(code, found[0])}"

    def read(self, coder: Coder, setting: Setting) -> Data:
        form = setting.form
        require(form.is_numeric, "it is for arrays of numbers")
        channel = Channel(np.zeros(form.size, np.bool_))
        return form.filled(
            _code_numbers(coder, form, _covariates(setting.given_parts, form), channel)
        )


def _code_numbers(
    coder: Coder,
    form: Form,
    covariates: list[Covariate],
    channel: Channel,
    known: tuple[_KeyHistogram, ContextPlan, NDArray[np.int32]] | None = None,
) -> NDArray[Any]:
    account = Account(coder, (form.size, 1))
    channel = code_scheme(coder, channel, form.dtype, account, 0)
    count = int(np.count_nonzero(~channel.missing))
    require(count, "no value is left to count")
    blank = _KeyHistogram(Bins([0, 1], [1])), ContextPlan(), np.zeros(count, np.int32)
    (histogram, plan, cells), shift = known or blank, channel.key_shift
    edges, priors = histogram.code(coder, shift).cells(count, shift)
    code = ContextCode(_kept(covariates, channel), priors)
    plan, keys = code.code_plan(coder, plan), channel.keys if known else np.zeros(count, np.int64)
    with account.charging((~channel.missing, 0)):
        code.code_symbols(coder, plan, cells)
    with account.charging((~channel.missing, 0)):
        code_in_bins(coder, keys, edges, cells, shift)
    values = code_rest(coder, channel._replace(keys=keys), form.dtype, account, 0)
    account.close()
    return values


def _covariates(parts: Sequence[Data], form: Form) -> list[Covariate]:
    return covariates_of(parts, Arrangement(), form.size)


def _kept(covariates: list[Covariate], channel: Channel) -> list[Covariate]:
    """The covariates without the steps at which the value is missing."""
    if not channel.missing.any():
        return covariates
    return [Covariate(each.at(np.flatnonzero(~channel.missing))) for each in covariates]


def _strides(form: Form) -> list[int]:
    sides = [side for side in form.shape if side > 1]
    return [math.prod(sides[axis + 1 :]) for axis in reversed(range(len(sides)))][:3] or [1]


def _words(code: ContextCode, plan: ContextPlan) -> str:
    sources = [each.source for each in plan.features if each.source.covariate != OWN]
    return given_words(sources, len(code.covariates))


GIVEN_COUNTING, GIVEN_HISTOGRAM = GivenCounting(), GivenHistogram()
