"""The family of mixtures over a table's rows."""

from collections.abc import Iterator

import numpy as np

from kcomplex.coding.coder import Coder
from kcomplex.compressors.compressor import Setting
from kcomplex.data.tables import may_be_table
from kcomplex.data.typed import Data
from kcomplex.families.clusters.model import ClusterModel, code_model
from kcomplex.families.clusters.search import MOST_CLUSTERS, find_mixtures
from kcomplex.families.table.layout import TableLayout, blank_layout
from kcomplex.model.model import Family
from kcomplex.runtime.options import Effort

_MOST = {"fast": 3, "default": 16, "best": MOST_CLUSTERS}
_MOST_MODELS = 6


class Clusters(Family):
    """Mixtures for a frame, or for an array that is a table."""

    name = "clusters"

    def propose(
        self, data: Data, effort: Effort, rng: np.random.Generator
    ) -> Iterator[ClusterModel]:
        if not may_be_table(data) or (layout := TableLayout.of(data)) is None:
            return
        steps = layout.steps(data)
        fits = find_mixtures(layout, steps, _MOST[effort], int(rng.integers(1 << 32)))[0]
        by_size = {fit.count: fit for fit in sorted(fits, key=lambda fit: -fit.bits)}
        best = min(fits, key=lambda fit: fit.bits)
        smaller = [by_size[size] for size in sorted(by_size) if size <= best.count]
        for fit in dict.fromkeys([fits[0], *smaller[:: -1 - len(smaller) // _MOST_MODELS]]):
            yield ClusterModel.of(fit, layout, steps)

    def read_model(self, coder: Coder, setting: Setting) -> ClusterModel:
        return code_model(coder, blank_layout(setting), None)


CLUSTERS = Clusters()
