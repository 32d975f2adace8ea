"""Checks on the options that many public calls share."""

import numbers
from collections.abc import Collection
from typing import Literal, TypeAlias, get_args

Effort: TypeAlias = Literal["fast", "default", "best"]
EFFORTS: tuple[Effort, ...] = get_args(Effort)


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    """Refuse a `value` that is not one of the named `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{option} is {value!r}: choose from {', '.join(map(repr, choices))}")


def check_count(option: str, value: object, least: int = 0, most: int | None = None) -> int:
    """Return `value` as an int, or refuse it if it is not a whole number in `least..most`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{option} is {value!r}: give a whole number")
    if int(value) < least:
        raise ValueError(f"{option} is {value}: give {least} or more")
    if most is not None and int(value) > most:
        raise ValueError(f"{option} is {value:,}: give at most {most:,}")
    return int(value)
