"""Which contexts the mixer uses for each kind of data, and how fast it learns there.

A context is up to three features joined by "+". The first two lanes belong to the match pointers,
so the usual mixer has 14 contexts, and the large one 46. Except for small alphabets, contexts and
rates come from a greedy search over samples of each kind, none from the benchmark corpora.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.mixing.features import F
from kcomplex.compressors.mixing.matches import POINTERS
from kcomplex.compressors.mixing.network import Tuning

PARTS = 3


class LayoutRecipe(NamedTuple):
    """A mixer's contexts, the small features that pick its weight sets, and its rates."""

    contexts: str
    selectors: str
    tuning: Tuning


class ContextLayout(NamedTuple):
    """A recipe as the kernel takes it, with the groups of features that it needs."""

    parts: NDArray[np.uint32]
    selectors: NDArray[np.uint32]
    tuning: Tuning
    max_table_bits: int
    words: bool
    fields: bool
    records: bool
    sparse: bool


@functools.cache
def layout_of(name: str, *, large: bool) -> ContextLayout:
    """The usual or the large mixer for one kind of data."""
    recipe = LAYOUTS[name][-1 if large else 0]
    contexts = ["NONE"] * POINTERS + recipe.contexts.split()
    parts = np.zeros((PARTS, len(contexts)), np.uint32)
    for lane, context in enumerate(contexts):
        for part, feature in enumerate(context.split("+")):
            parts[part, lane] = F[feature]
    return ContextLayout(
        parts=parts.ravel(),
        selectors=np.array([F[feature] for feature in recipe.selectors.split()], np.uint32),
        tuning=recipe.tuning,
        max_table_bits=26 if large else 25,
        words=name in ("text", "table", "symbols"),
        fields=name == "table",
        records=name in ("binary", "records"),
        sparse=name == "symbols",
    )


# By kind of data: the usual recipe and, where more contexts pay, a large one.
LAYOUTS = {
    "text": (
        LayoutRecipe(
            """
            NONE BYTE1 ORDER2 ORDER3 FLOW WORD_LENGTH+GAP WORD+BRACKET+INDENT WORD+WORD1
            KINDS+BRACKET+MARK COLUMN+INDENT AFTER_WORD+BYTE1 WORD+BYTE1 COLUMN+OPENER+ABOVE
            SHAPE+GAP
            """,
            "WORD_LENGTH KINDS",
            Tuning(warm_up_rate=1.52, first_step=2.19),
        ),
        LayoutRecipe(
            """
            NONE BYTE1 ORDER2 ORDER3 FLOW WORD_LENGTH+GAP WORD+BRACKET+INDENT WORD+WORD1
            KINDS+BRACKET+MARK COLUMN+INDENT AFTER_WORD+BYTE1 WORD+BYTE1 COLUMN+OPENER+ABOVE
            SHAPE+GAP ORDER4 ORDER5 ORDER4+BYTES5TO8 WORD_LENGTH+BYTE3+BYTE1 COLUMN AFTER_WORD
            WORD+WORD1+GAP WORD+BRACKET+GAP WORD+MARK+GAP WORD+LONG_BYTE AFTER3+BYTE1
            BYTE1+BRACKET KINDS+COLUMN+OPENER WORD BYTE2+ORDER2+WORD_LENGTH COLUMN+BYTE1
            SHAPE+WORD SHAPE+BRACKET MARK+BRACKET ABOVE GAP+WORD1 BRACKET+ORDER2+AFTER_WORD AFTER1
            COARSE WORD_LENGTH+BYTE1+INDENT WORD+WORD2+WORD3 OPENER+ORDER2 AFTER_WORD+COARSE BYTE2
            WORD+BRACKET+OPENER LONG_BYTE+LONG_TRUST ORDER6
            """,
            "WORD_LENGTH KINDS BYTE1 OPENER MARK BYTE2",
            Tuning(rate=9.09e-05, warm_up_rate=0.507, warm_up=507.0, first_step=2.19),
        ),
    ),
    "table": (
        LayoutRecipe(
            """
            TOKEN+LABEL+COARSE BYTE1 ORDER2 ORDER3 LONG_BYTE+LABEL+LONG_TRUST FIRST_WORD+TOKEN
            LABEL+WORD COLUMN+MARK AFTER2+BYTE1+ORDER5 LABEL_DRIFT+WORD+LABEL_AHEAD
            BYTE1+LABEL_AHEAD GUESS+GUESS_DRIFT+FIELD SEASON_BYTE+SEASON_DRIFT+FIELD SHAPE
            """,
            "FIELD KINDS",
            Tuning(
                rate=0.00045,
                warm_up=225.0,
                first_weight=2.25,
                first_step=1.53,
                drift_rate=0.25,
                drift_by_error=1.0,
                unanimity=2.25,
            ),
        ),
        LayoutRecipe(
            """
            TOKEN+LABEL+COARSE BYTE1 ORDER2 ORDER3 LONG_BYTE+LABEL+LONG_TRUST FIRST_WORD+TOKEN
            LABEL+WORD COLUMN+MARK AFTER2+BYTE1+ORDER5 LABEL_DRIFT+WORD+LABEL_AHEAD
            BYTE1+LABEL_AHEAD GUESS+GUESS_DRIFT+FIELD SHAPE+SEASON_DRIFT+FIELD SHAPE NONE ORDER4
            ORDER6 LONG_BYTE+BYTE1+FIELD SHORT_BYTE+LABEL WORD+WORD1 TOKEN+TOKEN1+TOKEN2
            BYTE2+TOKEN+FIELD LABEL_AHEAD+TOKEN SEASON_AHEAD+TOKEN+FIELD GUESS+GUESS_DRIFT
            AFTER2+LABEL COLUMN+ABOVE+COARSE FIELD AFTER2+BYTE1+FIELD_AHEAD AFTER1+BYTE1
            LABEL+SHAPE AFTER1+FIRST_WORD+COLUMN LABEL_AHEAD+LABEL_DRIFT+TOKEN GUESS+TOKEN+FIELD
            TOKEN AFTER3 AFTER_WORD+WORD AFTER_WORD+SHAPE FIELD_BYTE+SEASON_BYTE+FIELD_DRIFT
            LABEL+BYTE1 FIELD+KINDS+GUESS_REST COLUMN+MARK+SHAPE SEASON_AHEAD+SEASON_DRIFT
            TOKEN+WORD2 ORDER5 SHAPE+WORD1+AFTER3
            """,
            "COLUMN KINDS BYTE1 LONG_TRUST FIELD BYTE3",
            Tuning(
                rate=6.05e-05,
                warm_up_rate=0.225,
                warm_up=225.0,
                first_weight=3.38,
                first_step=1.53,
                drift_rate=0.25,
                drift_by_error=1.0,
                unanimity=2.25,
            ),
        ),
    ),
    "binary": (
        LayoutRecipe(
            """
            NONE BYTE1 ORDER2 ORDER3 SHORT_BYTE+SHORT_TRUST CHANGES+BYTE3+BYTE4 BYTE2 AFTER3+PHASE
            BYTE2+BYTE4 COARSE UP2 SHORT_BYTE+SHORT_TRUST+BYTE4 LONG_BYTE+PHASE+UP2
            PLANE+BYTE1+UP_LEFT
            """,
            "BYTE1 BYTE2",
            Tuning(
                rate=0.000675,
                warm_up_rate=0.45,
                warm_up=225.0,
                first_weight=3.38,
                count_limit=25.1,
                drift_rate=0.375,
                drift_by_error=0.6,
            ),
        ),
        LayoutRecipe(
            """
            NONE BYTE1 ORDER2 ORDER3 SHORT_BYTE+SHORT_TRUST CHANGES+BYTE3+BYTE4 BYTE2 AFTER3+PHASE
            BYTE2+BYTE4 COARSE UP2 SHORT_BYTE+SHORT_TRUST+BYTE4 LONG_BYTE+PHASE+UP2
            PLANE+BYTE1+UP_LEFT ORDER5 BYTE1+BYTE3 BYTE1+BYTE4 BYTE4 BYTE3 LONG_BYTE+BYTE1
            AFTER3+BYTE2 AFTER1 UP3+ORDER2 SHAPE POSITION4+BYTE1 POSITION4+BYTE2+ORDER2 BYTES5TO8
            SHORT_BYTE UP2+PHASE PLANE BYTE3+PHASE ORDER4+BYTES5TO8 NEXT1+BYTE1 PHASE
            UP1+UP2+BYTE1 CHANGES+PHASE UP_RIGHT+BYTE1 BYTE2+COARSE+BYTE4 KINDS+BYTE1
            SHORT_BYTE+ORDER2 UP3+PHASE+BYTE4 UP3+PHASE LONG_BYTE+SHORT_BYTE UP3+PHASE+UP2 ORDER6
            SHORT_BYTE+SHORT_TRUST+UP3
            """,
            "BYTE1 BYTE2 KINDS LONG_BYTE BYTE3 CHANGES",
            Tuning(
                rate=0.000205,
                warm_up_rate=0.15,
                warm_up=225.0,
                first_step=2.19,
                count_limit=25.1,
                drift_rate=0.375,
                drift_by_error=0.6,
                unanimity=2.25,
            ),
        ),
    ),
    "records": (
        LayoutRecipe(
            """
            PHASE PLANE ORDER2 ORDER3 COARSE+BYTE2 UP3+UP2 UP1+UP3+UP_RIGHT UP1+PLANE+UP_LEFT
            UP1+UP2+UP3 TREND+PHASE UP1 UP_RIGHT BYTE1 COARSE
            """,
            "POSITION4 PHASE",
            Tuning(first_weight=1.5, drift_rate=0.25, unanimity_growth=0.75),
        ),
        LayoutRecipe(
            """
            PHASE PLANE ORDER2 ORDER3 COARSE+BYTE2 UP3+UP2 UP1+UP3+UP_RIGHT UP1+PLANE+UP_LEFT
            UP1+UP2+UP3 TREND+PHASE UP1 UP_RIGHT BYTE1 COARSE ORDER5 UP_LEFT+PHASE BYTE1+BYTE4
            UP2+AFTER3 BYTE3 LONG_BYTE+BYTE1 SHORT_BYTE+SHORT_TRUST AFTER3 AFTER1 AFTER2+ORDER2
            SHAPE POSITION4+BYTE1 POSITION4+BYTE2 BYTE1+TREND UP2+PHASE CHANGES ORDER4+BYTES5TO8
            BYTE2+BYTE4 UP2+UP_LEFT UP1+UP_RIGHT UP1+UP2+BYTE1 CHANGES+PHASE UP_RIGHT+BYTE1
            KINDS+PHASE KINDS+BYTE1 COARSE+UP3 UP1+ORDER2 UP3+PHASE LONG_BYTE BYTE1+PHASE ORDER6
            UP1+PHASE
            """,
            "POSITION4 PHASE CHANGES KINDS SHORT_TRUST BYTE2",
            Tuning(
                rate=9.09e-05,
                warm_up_rate=0.225,
                warm_up=507.0,
                first_weight=1.5,
                drift_by_error=1.0,
                unanimity_growth=0.75,
            ),
        ),
    ),
    "symbols": (
        LayoutRecipe(
            """
            NONE BYTE1 ORDER2 ORDER3 ORDER4 ORDER6 ORDER4+BYTES5TO8 ORDER4+BYTES5TO8+BYTES9TO12
            BYTES5TO8 BYTE2+BYTE3 BYTE3+BYTE4 COLUMN+ABOVE+BYTE1 COLUMN AFTER3+ORDER2
            """,
            "BYTE1 ABOVE",
            Tuning(
                rate=0.0002,
                warm_up_rate=0.3,
                first_weight=1.0,
                first_step=1.9,
                drift_scale=4.0,
                unanimity=1.0,
            ),
        ),
    ),
}
