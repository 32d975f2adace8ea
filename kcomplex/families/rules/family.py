"""Generating rules as a family. This module loads on every run, so the solvers load on demand."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, cast

import numpy as np

from kcomplex.coding.coder import Coder
from kcomplex.coding.ledger import close_ledger, fill_ledger
from kcomplex.compressors.compressor import Job, Setting
from kcomplex.data.value import Data
from kcomplex.families.rules.probes import LEAST_TERMS, may_follow_rule
from kcomplex.model.model import Family, Fit, Model
from kcomplex.runtime.options import Effort

if TYPE_CHECKING:
    from kcomplex.families.rules.program import Program


class Rule(Family):
    """Data that a short program writes, but for a few exceptions."""

    name = "rule"

    def promising(self, job: Job) -> bool:
        return job.effort == "best" or may_follow_rule(job.data)

    def propose(self, data: Data, effort: Effort, rng: np.random.Generator) -> Iterable[Fit]:
        return self.fits(data, effort)

    def fits(self, data: Data, effort: Effort = "default", seed: int = 0) -> list[Fit]:
        # The solvers use no chance, and making a generator would cost more than most probes.
        from kcomplex.families.rules.search import find_rules

        return find_rules(data) if data.values.size >= LEAST_TERMS else []

    def write(self, coder: Coder, job: Job) -> str | None:
        if not (fits := self.fits(job.data)):
            return None
        program, traced = cast("Program", fits[0].model), close_ledger(coder)
        program.write(coder)
        model_bits = coder.ideal_bits
        program.encode(coder, job.data)
        if traced:
            fill_ledger(coder, program.costs(job.data, model_bits, coder.ideal_bits - model_bits))
        return program.description

    def read_model(self, coder: Coder, setting: Setting) -> Model:
        from kcomplex.families.rules.program import read_program

        return read_program(coder, setting.form)


RULE = Rule()
