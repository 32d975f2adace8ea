"""`surprisal`: where in the data the bits go."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from kcomplex.bounds.contest import ContestOptions
from kcomplex.bounds.estimate import BY_COLUMNS, complexity
from kcomplex.bounds.folder import Folder, is_folder
from kcomplex.bounds.result import Estimate
from kcomplex.bounds.tasks import measure, member_bits, opened
from kcomplex.data.given import as_given
from kcomplex.data.layers import Reshaped
from kcomplex.data.spelling import BigIntegers
from kcomplex.data.tables import table_columns
from kcomplex.data.value import Data
from kcomplex.runtime.options import Effort, check_choice
from kcomplex.runtime.progress import Progress


def surprisal(
    data: object,
    *,
    given: object = None,
    effort: Effort = "default",
    compressor: object = None,
    precision: float | None = None,
    by: Literal["position", "member"] | None = None,
    progress: Progress = False,
    n_jobs: int | None = None,
) -> Any:
    """The bits spent at each byte, character or array value. They sum to `complexity`'s bits.

    The first position also bears the header. Where the shortest code cannot say where its bits go,
    as a library's cannot, they are shared out as the best adaptive code spends its own. In a
    packed file, each member's bits lie over the bytes that hold it.

    With `by="member"`, which is the only way for a folder, the result is a dict of bits by the name
    of each file within, and "(other)" has the rest. The other parameters are those of `complexity`.

    Examples
    --------
    >>> import kcomplex as kc
    >>> bits = kc.surprisal("tick tock " * 40 + "boom")
    >>> bool(bits[-4] > 20 * bits[-5])
    True
    """
    known = None if given is None else as_given(given)
    if by is not None:
        check_choice("by", by, ("member",) if is_folder(data) else ("position", "member"))
    options = ContestOptions(effort, compressor, keep_code=False, trace=True)
    data = opened(data, precision)
    outcomes, shape = measure(data, known, options, progress, n_jobs)
    if by == "member" or isinstance(data, Folder):
        if isinstance(data, Data) and data.layers:
            raise ValueError('by="member" is for bytes, text, a file or a folder')
        return member_bits(outcomes)
    costs = np.concatenate([each.costs for each in outcomes if each.costs is not None])
    if not (isinstance(data, Data) and data.layers):
        return costs.reshape(shape)
    whole = complexity(data, given=given, effort=effort, compressor=compressor, n_jobs=n_jobs)
    return _by_item(data, costs.reshape(shape), whole, effort)


def _by_item(
    data: Data, costs: NDArray[np.float64], whole: Estimate, effort: Effort
) -> NDArray[np.float64]:
    """The costs of the plain values, as those of the user's items. All share the layers' bits."""
    if whole.method == BY_COLUMNS and costs.size:
        columns = table_columns(data) or []
        costs = np.column_stack([surprisal(each, effort=effort) for each in columns])
    elif isinstance(data.layers[-1], BigIntegers):
        starts = np.append(0, np.flatnonzero(data.values[:-1] == ord("\n")) + 1)
        costs = np.add.reduceat(costs, starts)
    if isinstance(data.layers[0], Reshaped):
        costs = costs.reshape(data.layers[0].parts[0].values)
    if costs.sum() > whole.bits:
        return np.asarray(costs * (whole.bits / costs.sum()))
    return np.asarray(costs + (whole.bits - costs.sum()) / max(costs.size, 1))
