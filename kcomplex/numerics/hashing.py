"""The rolling hash that names a phrase.

All its arithmetic is unsigned, since the compiler assumes that signed products never overflow.
"""

from typing import Any

from numpy.typing import NDArray

from kcomplex.runtime.jit import inlined, signed, unsigned

_BASE = 0x2545F4914F6CDD1D
_MIXER = 0x5851F42D4C957F2D


@inlined
def extended(state: int, symbol: int) -> int:
    """The state of a phrase with one more symbol. That of the empty phrase is 0."""
    return signed(unsigned(state) * unsigned(_BASE) + unsigned(symbol))


@inlined
def leaving_factor(length: int) -> int:
    """What a symbol has been multiplied by once `length` others have followed it."""
    factor = 1
    for _ in range(length):
        factor = extended(factor, 0)
    return factor


@inlined
def rolled(state: int, symbols: NDArray[Any], end: int, length: int, factor: int) -> int:
    """The state of the `length` symbols up to `end`, from that of the phrase one place earlier."""
    leaving = unsigned(symbols[end - length]) if end >= length else unsigned(0)
    return signed(unsigned(extended(state, symbols[end])) - leaving * unsigned(factor))


@inlined
def phrase_name(state: int, salt: int) -> int:
    """A state as 63 evenly spread bits. `salt` keeps the kinds of phrase apart."""
    word = unsigned(state)
    word = (word ^ word >> unsigned(31)) * unsigned(_MIXER) + unsigned(salt)
    word = (word ^ word >> unsigned(29)) * unsigned(_BASE)
    return signed(word >> unsigned(1))
