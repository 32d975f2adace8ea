"""Generating rules as a family. This module loads on every run, so the solvers load on demand."""

from collections.abc import Iterable

import numpy as np

from kcomplex.coding.coder import Coder
from kcomplex.compressors.compressor import Job, Setting
from kcomplex.data.value import Data
from kcomplex.families.rules.probes import LEAST_TERMS, may_follow_rule
from kcomplex.model.model import Family, Fit, Model
from kcomplex.runtime.options import Effort


class Rule(Family):
    """Data that a short program writes, but for a few exceptions."""

    name = "rule"

    def suits(self, job: Job) -> bool:
        return may_follow_rule(job.data)

    def propose(self, data: Data, effort: Effort, rng: np.random.Generator) -> Iterable[Fit]:
        return self.fits(data, effort)

    def fits(self, data: Data, effort: Effort = "default", seed: int = 0) -> list[Fit]:
        # The solvers use no chance, and making a generator would cost more than most probes.
        from kcomplex.families.rules.search import find_rules

        return find_rules(data) if data.values.size >= LEAST_TERMS else []

    def read_model(self, coder: Coder, setting: Setting) -> Model:
        from kcomplex.families.rules.program import read_program

        return read_program(coder, setting.form)


RULE = Rule()
