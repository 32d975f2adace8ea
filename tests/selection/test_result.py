"""What every selection has in common."""

import numpy as np
import pytest

import kcomplex as kc

STEP = (np.random.default_rng(0).normal(size=120) + np.repeat([0, 6], 60)).round(1)
FILLED = np.where(np.arange(120) == 30, 9.97e36, STEP)
SELECTORS = [kc.select_arma, kc.select_histogram, kc.select_segments]


@pytest.mark.parametrize("select", [*SELECTORS, kc.select_markov])
def test_the_summary_names_the_model_and_the_choice(select):
    found = select(STEP > 3 if select is kc.select_markov else STEP)
    model, choice, code = found.summary().splitlines()
    assert model == f"model   {found.best.description}"
    assert choice.startswith(f"choice  best of {len(found.weights):,} by mixture")
    assert code.endswith(f"{found.best.data_bits:,.0f} of data")


@pytest.mark.parametrize("select", SELECTORS)
def test_outliers_are_a_list_of_positions(select):
    found = select(FILLED)
    assert found.outliers == found.to_dict()["outliers"]
    assert type(found.outliers) is list
    assert 30 in found.outliers
