"""The grammar, the evaluation, the codes for constants, and the printed forms."""

import math

import mpmath
import numpy as np
import pytest

from kcomplex.coding.coder import Coder
from kcomplex.families.curves.axis import Axis
from kcomplex.families.formulas import double_double
from kcomplex.families.formulas.catalogue import Skeleton, catalogue, fits_table, unstarted
from kcomplex.families.formulas.constants import code_decimal, decimal_bits, rounded
from kcomplex.families.formulas.evaluation import STACK_ROWS
from kcomplex.families.formulas.expressions import arity, parsed, terms_of
from kcomplex.families.formulas.formula import Abscissa, Formula
from kcomplex.families.formulas.grammar import code_formula, enumerated, formula_bits
from planted.laws import evaluated


def random_formulas(count):
    rng = np.random.default_rng(0)
    return [code_formula(Coder(rng.bytes(64))) for _ in range(count)]


def test_formulas_form_a_prefix_code_of_the_stated_lengths():
    listed = enumerated("formula", 16.0)
    assert 0.3 < sum(2**-bits for bits in listed.values()) < 1
    for formula in [*list(listed)[::20], *random_formulas(100)]:
        writer = Coder()
        code_formula(writer, formula)
        assert writer.ideal_bits == pytest.approx(formula_bits(formula))
        assert listed.get(formula, math.inf) >= writer.ideal_bits - 1e-6
        assert code_formula(Coder(writer.finish().content)) == formula


def test_no_formula_outgrows_the_stack():
    def height(expression):
        return np.cumsum([1 - arity(each) for each in expression[::-1]]).max()

    # A term is at most a product of two factors, and stands on three other terms.
    assert max(map(height, enumerated("factor", 99.0))) + 1 + 3 < STACK_ROWS
    assert max(map(height, enumerated("term", 12.0))) + 3 < STACK_ROWS


def test_the_printed_form_is_what_is_evaluated():
    rng, axis = np.random.default_rng(1), Axis.of(np.linspace(-0.5, 2.1, 9))
    for expression in filter(
        fits_table, [*list(enumerated("formula", 13.0)), *random_formulas(300)]
    ):
        skeleton = unstarted(expression)
        values = rng.choice([-1, 0.5, 1, 2, -2, 1 / 3, 1.37, -0.83, 3], skeleton.size)
        formula = Formula(skeleton, Abscissa.of(axis), values)
        text = formula.spelled(axis.frame, values)
        found, wanted = formula.at(axis.x, values), evaluated(text, axis.x)
        both = np.isfinite(found) & np.isfinite(wanted) & (np.abs(wanted) < 1e6)
        assert found[both] == pytest.approx(wanted[both], rel=1e-7, abs=1e-7), text


def test_the_catalogue_has_no_idle_constant_and_no_polynomial():
    table = catalogue(16.0)
    listed = {table.skeleton(row).expression for row in range(len(table.bits))}
    assert parsed("EXP TIMES X ONE") in listed
    for words in "X ONE", "SQUARE PLUS X ONE", "MUL EXP TIMES X EXP TIMES X ONE":
        assert parsed(words) in enumerated("formula", 18.0)
        assert parsed(words) not in listed
    assert not Skeleton(parsed("POWER X ONE"), (3.0,), (True,)).is_polynomial
    assert terms_of(parsed("MUL X EXP X ONE")) == (parsed("MUL X EXP X"), parsed("ONE"))


@pytest.mark.parametrize("value", [0.0, 2.0, -1.5, 1230.0, 1 / 3, 6.02e23, -1e-300, math.pi])
def test_decimals_decode_and_are_as_long_as_stated(value):
    writer = Coder()
    code_decimal(writer, 1, value)
    assert writer.ideal_bits == pytest.approx(decimal_bits(1, value))
    assert code_decimal(Coder(writer.finish().content), 1) == value


def test_constants_get_the_digits_that_their_information_calls_for():
    values = np.array([2.0004, 3.14159])
    assert list(rounded(values, np.diag([1e3, 10.0]), [0, 0])) == [2, 3]
    assert list(rounded(values, np.diag([1e5, 3e4]), [0, 0])) == [2.0004, 3.1416]


@pytest.mark.parametrize("name", ["exp", "log", "sin", "cos", "tanh"])
def test_double_doubles_round_correctly(name):
    x = np.exp(np.random.default_rng(0).uniform(-4, 14 if name in "sin cos log" else 5, 400))
    with mpmath.workdps(40):
        exact = [float(getattr(mpmath, name)(each)) for each in x]
    assert np.count_nonzero(getattr(double_double, name)(x) != exact) <= 1
