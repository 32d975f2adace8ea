"""What an estimator's pickle holds: its parameters, plain arrays and numbers, and a format."""

from typing import Any, Self, SupportsIndex

from sklearn.base import BaseEstimator

from kcomplex.estimators import format1

FORMAT = 2


class StoredEstimator(BaseEstimator):
    """An estimator whose pickles open in later releases. Its subclasses' paths never move.

    A subclass whose attributes are not all plain converts them in `_to_plain` and `_from_plain`.
    """

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        estimator: Self = super().__new__(cls)
        format1.expect(estimator)
        return estimator

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        # This form skips `__new__`, so it is never taken for format 1.
        return object.__reduce_ex__(self, 1)

    def __getstate__(self) -> dict[str, Any]:
        return self._to_plain(dict(super().__getstate__())) | {"format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        number = state.pop("format", 1)
        if number > FORMAT:
            raise ValueError(
                f"this {type(self).__name__} was stored in format {number}, and this release reads"
                f" formats up to {FORMAT}: upgrade kcomplex"
            )
        if number == 1 and "model_" in state:
            format1.refit_regressor(self, state)
        else:
            plain = format1.classifier_state(state) if number == 1 else state
            super().__setstate__(self._from_plain(plain))

    def _to_plain(self, attributes: dict[str, Any]) -> dict[str, Any]:
        return attributes

    def _from_plain(self, state: dict[str, Any]) -> dict[str, Any]:
        return state
