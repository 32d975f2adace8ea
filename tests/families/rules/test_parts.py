import decimal
import itertools
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from kcomplex.coding.coder import Coder
from kcomplex.data.value import Form, Kind
from kcomplex.families.rules.congruences import solve_recurrence
from kcomplex.families.rules.constants import CONSTANTS, expansion
from kcomplex.families.rules.digits import Digits
from kcomplex.families.rules.exceptions import Exceptions
from kcomplex.families.rules.polynomial import PolynomialSequence
from kcomplex.families.rules.recurrence import Recurrence
from kcomplex.families.rules.substitution import Substitution
from kcomplex.families.rules.terms import TermForm
from planted import rules as made

MPMATH_NAMES = ["pi", "e", "phi", "ln2", "ln10", "euler", "catalan", "apery"]


@pytest.mark.parametrize(("name", "known_as"), list(zip(CONSTANTS, MPMATH_NAMES, strict=True)))
def test_constants_agree_with_mpmath_whatever_the_global_precisions(name, known_as):
    expected = made.constant_digits(500, known_as)
    with decimal.localcontext(prec=3), mpmath.workdps(3):
        digits = "".join(map(str, expansion(name, 10, -1, 501)))
    assert digits.lstrip("0")[:500] == expected
    assert digits.startswith(CONSTANTS[name].opening.replace(".", ""))


@pytest.mark.parametrize("base", [2, 3, 10, 256])
@pytest.mark.parametrize(("shift", "count"), [(-3, 1), (-3, 5), (0, 700), (40, 62)])
def test_roots_in_any_base(base, shift, count):
    whole = math.isqrt(int(1234567 * Fraction(base) ** (2 * (shift + count))))
    expected = [whole // base**place % base for place in reversed(range(count))]
    assert expansion(1234567, base, shift, count).tolist() == expected


def test_congruences_are_solved_exactly_when_brute_force_solves_them():
    rng = np.random.default_rng(0)
    for _ in range(150):
        modulus = int(rng.choice([4, 6, 8, 9]))
        x = rng.integers(modulus, size=rng.integers(4, 7)).tolist()
        triples = list(zip(x, x[1:], x[2:], strict=False))
        solutions = [
            [c, u, v]
            for c, u, v in itertools.product(range(modulus), repeat=3)
            if all((c + u * a + v * b - after) % modulus == 0 for a, b, after in triples)
        ]
        solved = solve_recurrence(x, 2, modulus, modulus)
        assert solved[0] in solutions if solved else not solutions


def test_exceptions_are_a_distribution_over_their_set():
    clean, lengths = np.array([0, 1, 2, 1, 0, 2]), []
    for terms in map(np.array, itertools.product(range(3), repeat=6)):
        if np.count_nonzero(terms != clean) == 2:
            coder = Coder()
            Exceptions(2).code_terms(coder, clean, terms)
            lengths.append(coder.ideal_bits)
    assert np.exp2(-np.array(lengths)).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (Digits("pi"), "too many digits"),
        (Digits(2), "too many digits"),
        (Recurrence((1, 1), 0, (0, 1)), "outgrow|too large"),
        (Recurrence((3,), 0, (1,), 2**61 - 1), "outgrow"),
        (PolynomialSequence((0, 1, 2**5000)), "outgrow"),
        (Substitution(((0, 1), (1,)), (0, 1)), "too slowly"),
    ],
)
def test_rules_that_would_swell_or_hang_are_refused(rule, cause):
    size = 1 << 23
    with pytest.raises(ValueError, match=cause):
        rule.run(TermForm(Form(Kind.ARRAY, np.dtype(object), (size,)), 0, 16 * size), size)
