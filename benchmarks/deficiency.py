"""Is the least deficient model also the best predictor?"""

from pathlib import Path

import numpy as np
from scipy.stats import spearmanr
from timing import run_parts

import kcomplex as kc
from kcomplex.studies.curve_sources import CURVES

TRIALS = 12


def prediction(_data: Path) -> None:
    """held-out error above the noise of two-part polynomials, against the best in hindsight"""
    print("sample           least deficient  shortest  tied at least  ρ(δ)  ρ(bits)")
    rows = []
    for source in CURVES:
        for n in (50, 300, 3000):
            found = []
            for trial in kc.study(source, n=n, trials=TRIALS).trials:
                _, bits, deficiency, error = trial.sizes
                excess = (error - 1) / (error.min() - 1)
                ranks = [
                    spearmanr(each, error).statistic if np.ptp(each) else 0
                    for each in (deficiency, bits)
                ]
                tied = np.mean(deficiency == deficiency.min())
                found.append([excess[deficiency.argmin()], excess[bits.argmin()], tied, *ranks])
            rows.append(np.median(found, axis=0))
            _print(f"{source} {n}", rows[-1])
    for name, part in (("n = 50", rows[::3]), ("n = 300", rows[1::3]), ("n = 3000", rows[2::3])):
        ratios, others = np.hsplit(np.array(part), [2])
        _print(name, [*np.exp(np.log(ratios).mean(axis=0)), *others.mean(axis=0)])


def _print(name: str, row: list[float]) -> None:
    print("{:14}{:16.2f}{:10.2f}{:15.0%}{:7.2f}{:9.2f}".format(name, *row), flush=True)


if __name__ == "__main__":
    run_parts(__doc__, prediction)
