"""Python objects that no NumPy type holds, spelt as text: strings, big integers and other items."""

import datetime
import json
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.typed import Data, DataLayer, Kind, text_data

_FROM_TEXT = {"Decimal": Decimal, "Fraction": Fraction, "complex": complex}
_ISO = {"date": datetime.date, "time": datetime.time}


class Strings(DataLayer):
    """Strings, each followed by a character that none of them holds."""

    def restore(self, inner: str) -> NDArray[Any]:
        return object_array(inner.split(inner[-1])[:-1] if inner else [])


class BigIntegers(DataLayer):
    """Integers of any size, as bytes: one decimal numeral a line."""

    def restore(self, inner: bytes) -> NDArray[Any]:
        numerals = inner.decode("ascii").split()
        if not all(each.removeprefix("-").isdigit() for each in numerals):
            raise ValueError("a numeral holds something other than digits")
        return object_array([int(Decimal(each)) for each in numerals])  # int() stops at 4,300.


class Literals(DataLayer):
    """Items of mixed types, as JSON in which a list is a type's name and its fields."""

    def restore(self, inner: str) -> NDArray[Any]:
        return object_array([from_json(each) for each in json.loads(f"[{inner}]")])


def object_array(items: Sequence[Any]) -> NDArray[Any]:
    """The items in one dimension, even if they are tuples."""
    return np.fromiter(items, object, len(items))


def spelled(items: Iterable[Any], name: str = "data") -> Data:
    """Data that restores to an array of these objects."""
    listed = list(items)
    if all(isinstance(each, str) for each in listed):
        used = set("".join(listed))
        end = next(chr(point) for point in range(10, sys.maxunicode) if chr(point) not in used)
        return text_data(end.join([*listed, ""])).under(Strings())
    if all(type(each) is int for each in listed):
        lines = "".join(f"{Decimal(each)}\n" for each in listed).encode()
        return Data(Kind.BYTES, np.frombuffer(lines, np.uint8), layers=(BigIntegers(),))
    try:
        text = json.dumps([to_json(each) for each in listed], ensure_ascii=False, separators=",:")  # type: ignore[arg-type]
    except TypeError as error:
        raise TypeError(f"{name} holds {error}: give numbers, strings or dates") from None
    return text_data(text[1:-1]).under(Literals())


def to_json(item: Any) -> Any:
    """What `from_json` makes an equal item of. A TypeError names any other item's type."""
    kind, pandas = type(item).__name__, sys.modules.get("pandas")
    if isinstance(item, np.datetime64 | np.timedelta64):
        return ["numpy", item.dtype.str, int(item.view(np.int64))]
    if isinstance(item, np.generic) and not isinstance(plain := item.item(), np.generic):
        return to_json(plain)
    if isinstance(item, int) and item.bit_length() > 64:
        return ["int", hex(item)]
    if item is None or isinstance(item, str | int | float):
        return item
    if isinstance(item, bytes):
        return ["bytes", item.decode("latin-1")]
    if isinstance(item, tuple | list):
        return ["tuple" if isinstance(item, tuple) else "list", *map(to_json, item)]
    if isinstance(item, dict):
        return ["dict", *map(to_json, item.items())]
    if type(item) is np.ndarray and item.dtype.kind in "biufSU":
        return ["array", item.dtype.str, to_json(item.tolist())]
    if isinstance(item, Decimal | Fraction | complex) and kind in _FROM_TEXT:
        return [kind, str(item)]
    if pandas and (item is pandas.NA or item is pandas.NaT):
        return ["NA" if item is pandas.NA else "NaT"]
    if pandas and isinstance(item, pandas.Timestamp | pandas.Timedelta):
        return [kind, item.isoformat()]
    if pandas and isinstance(item, pandas.Period):
        return [kind, item.ordinal, item.freqstr]
    if pandas and isinstance(item, pandas.Interval):
        return [kind, to_json(item.left), to_json(item.right), item.closed]
    if isinstance(item, datetime.datetime):
        return ["datetime", item.isoformat(), getattr(item.tzinfo, "key", None)]
    if isinstance(item, datetime.timedelta):
        return ["timedelta", item.days, item.seconds, item.microseconds]
    if isinstance(item, datetime.date | datetime.time) and kind in _ISO:
        return [kind, item.isoformat()]
    raise TypeError(f"an item of the type {kind}, which cannot be measured")


def from_json(coded: Any) -> Any:
    """The reverse of `to_json`."""
    if not isinstance(coded, list):
        return coded
    kind, *fields = coded[0], *map(from_json, coded[1:])
    match kind:
        case "tuple" | "list":
            return tuple(fields) if kind == "tuple" else fields
        case "dict":
            return dict(fields)
        case "array":
            return np.array(fields[1], fields[0])
        case "numpy":
            return np.int64(fields[1]).view(fields[0])
        case "int":
            return int(fields[0], 16)
        case "bytes":
            return fields[0].encode("latin-1")
        case "Decimal" | "Fraction" | "complex":
            return _FROM_TEXT[kind](*fields)
        case "date" | "time":
            return getattr(datetime, kind).fromisoformat(*fields)
        case "timedelta":
            return datetime.timedelta(*fields)
        case "datetime":
            import zoneinfo

            moment = datetime.datetime.fromisoformat(fields[0])
            return moment.astimezone(zoneinfo.ZoneInfo(fields[1])) if fields[1] else moment
    import pandas

    match kind:
        case "NA" | "NaT":
            return getattr(pandas, kind)
        case "Timestamp" | "Timedelta" | "Interval":
            return getattr(pandas, kind)(*fields)
        case "Period":
            return pandas.Period(ordinal=fields[0], freq=fields[1])
    raise ValueError("an item is of no known type")
