"""The family of tables whose columns are predicted from each other."""

from collections.abc import Iterator

import numpy as np

from kcomplex.coding.coder import Coder
from kcomplex.compressors.compressor import Setting
from kcomplex.data.tables import may_be_table
from kcomplex.data.typed import Data
from kcomplex.families.table.layout import TableLayout, blank_layout
from kcomplex.families.table.model import TableModel, code_model
from kcomplex.families.table.search import table_models
from kcomplex.model.model import Family
from kcomplex.runtime.options import Effort


class TableFamily(Family):
    """Models for a frame, or for an array that is a table. A fast search gives only the best."""

    name = "table"

    def propose(self, data: Data, effort: Effort, rng: np.random.Generator) -> Iterator[TableModel]:
        if may_be_table(data) and (layout := TableLayout.of(data)):
            yield from table_models(layout, layout.steps(data), every_size=effort != "fast")

    def read_model(self, coder: Coder, setting: Setting) -> TableModel:
        return code_model(coder, blank_layout(setting), ())


TABLE = TableFamily()
