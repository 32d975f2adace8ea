"""A predictor in words, and its parameters in the user's units."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kcomplex.families.predictor.channels import ChannelModel, leaves
from kcomplex.families.predictor.neighbourhood import Neighbourhood
from kcomplex.families.symbols.alphabet import plural
from kcomplex.model.noise import LAW_NAMES

_TERM_NAMES = ("ring 1", "ring 2", "ring 3", "ring 4", "earlier channels", "roughness")


def described(around: Neighbourhood, channels: Sequence[ChannelModel]) -> str:
    """What each value is predicted from, and the noise."""
    every = [leaf for channel in channels for leaf in leaves(channel.root)]
    laws = {leaf.law for leaf in every}
    noise = f"{LAW_NAMES[laws.pop()]} noise" if len(laws) == 1 else "noise"
    if any(leaf.scale_terms[1:].any() for leaf in every):
        noise += " whose scale follows the errors nearby"
    classes = max(sum(1 for _ in leaves(channel.root)) for channel in channels)
    kind = "recent past" if around.is_series else "neighbourhood"
    ways = f", with weights for {classes} kinds of {kind}" if classes > 1 else ""
    return f"{_prediction(around, channels)}{ways}, {'and' if ways else 'with'} {noise}"


def _prediction(around: Neighbourhood, channels: Sequence[ChannelModel]) -> str:
    count, most = len(channels), max(len(channel.inputs) for channel in channels)
    if not most:
        return "a constant" if count == 1 else f"a constant for each of {count} channels"
    inputs = [around.candidates(at)[list(each.inputs)] for at, each in enumerate(channels)]
    coupled = any(
        ((each[:, 1] != at) & (each[:, 1] < count)).any() for at, each in enumerate(inputs)
    )
    slots, columns = np.concatenate(inputs).T
    given = " and the given data" if (columns >= count).any() else ""
    if not around.is_series:
        across = f" across {count} channels" if coupled else f" in each of {count} channels"
        return f"linear prediction from {plural(most, 'neighbour')}{across * (count > 1)}{given}"
    order = -around.offsets[slots[columns < count]].min(initial=0)
    if not order and not coupled:
        return "linear prediction from the given data"
    if coupled:
        return f"a vector autoregression of order {order} over {count} channels{given}"
    what = "an autoregression" if count == 1 else f"{count} separate autoregressions"
    return f"{what} of order {order}{given}"


def named_parameters(
    around: Neighbourhood, channels: Sequence[ChannelModel], precision: float | None
) -> list[list[dict[str, Any]]]:
    """By channel and leaf. Without a `precision` they are in ranks among the values."""
    step, found = precision or 1.0, []
    given = np.ones(around.given.shape[1])
    units = np.append([step * channel.units.unit for channel in channels], given)
    origins = np.append([step * channel.units.origin for channel in channels], 0 * given)
    for place, channel in enumerate(channels):
        slots, columns = around.candidates(place)[list(channel.inputs)].T
        keys = [tuple(key) for key in np.column_stack([columns, around.offsets[slots]]).tolist()]
        own = []
        for law, quantised, terms in leaves(channel.root):
            first, weights = (
                quantised.values[0],
                quantised.values[1:] * units[place] / units[columns],
            )
            own.append(
                {
                    "intercept": float(
                        origins[place] + first * units[place] - weights @ origins[columns]
                    ),
                    "weights": dict(zip(keys, weights.tolist(), strict=True)),
                    "law": LAW_NAMES[law],
                    "scale": float(terms[0] * units[place]),
                    "scale_terms": {
                        k: v for k, v in zip(_TERM_NAMES, terms[1:].tolist(), strict=True) if v
                    },
                }
            )
        found.append(own)
    return found
