"""Quick base-2 logarithms and powers of float lanes.

A float's bits are its logarithm, but for a small bow between one power of two and the next.
"""

from kcomplex.runtime.jit import inlined
from kcomplex.runtime.lanes import Lanes, bits_of, from_bits, if_below, to_floats, to_words

_MANTISSA = 1 << 23
_ONE = 127 * _MANTISSA  # The bits of 1.0.


@inlined
def log2(x: Lanes) -> Lanes:
    """Of positive lanes, to within 0.01."""
    bits = bits_of(x)
    fraction = _fraction(bits)
    return to_floats(bits - _ONE) * (1 / _MANTISSA) + fraction * (1.0 - fraction) * 0.3466


@inlined
def exp2(x: Lanes) -> Lanes:
    """To within 0.02%, for lanes that are first brought within ±100."""
    whole, fraction = _split(clamped(x, 100.0))
    return whole * (1.0 + fraction * (0.6951 + fraction * (0.2262 + fraction * 0.0787)))


@inlined
def rough_exp2(x: Lanes) -> Lanes:
    """To within 0.4%, for lanes within ±126."""
    whole, fraction = _split(x)
    return whole * (1.0 + fraction * (0.6565 + fraction * 0.3435))


@inlined
def clamped(x: Lanes, limit: float) -> Lanes:
    """Brought within ±limit; NaN becomes the limit."""
    x = if_below(x, limit, x, limit)
    return if_below(x, -limit, -limit, x)


@inlined
def _split(x: Lanes) -> tuple[Lanes, Lanes]:
    """2^floor(x), and x - floor(x)."""
    bits = to_words(x * _MANTISSA) + _ONE
    return from_bits(bits & -_MANTISSA), _fraction(bits)


@inlined
def _fraction(bits: Lanes) -> Lanes:
    return to_floats(bits & (_MANTISSA - 1)) * (1 / _MANTISSA)
