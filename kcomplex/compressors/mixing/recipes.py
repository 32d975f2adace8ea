"""Which contexts the usual mixer uses for each kind of data, and how fast it learns there.

Except for small alphabets, contexts and rates come from a greedy search over samples of each kind,
none from the benchmark corpora.
"""

from typing import NamedTuple

from kcomplex.compressors.mixing.network import Tuning


class LayoutRecipe(NamedTuple):
    """A mixer's contexts, the features whose low bytes pick its weight sets, and its rates.

    A context is up to three features joined by "+". The first two lanes belong to the match
    pointers, so the usual mixer has 14 contexts, and the large one 94.
    """

    contexts: str
    selectors: str
    tuning: Tuning


RECIPES = {
    "text": LayoutRecipe(
        """
        NONE BYTE1 ORDER2 ORDER3 FLOW WORD_LENGTH+GAP WORD+BRACKET+INDENT WORD+WORD1
        KINDS+BRACKET+MARK COLUMN+INDENT AFTER_WORD+BYTE1 WORD+BYTE1 COLUMN+OPENER+ABOVE
        SHAPE+GAP
        """,
        "WORD_LENGTH KINDS",
        Tuning(warm_up_rate=1.52, first_step=2.19),
    ),
    "table": LayoutRecipe(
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
    "binary": LayoutRecipe(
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
    "records": LayoutRecipe(
        """
        PHASE PLANE ORDER2 ORDER3 COARSE+BYTE2 UP3+UP2 UP1+UP3+UP_RIGHT UP1+PLANE+UP_LEFT
        UP1+UP2+UP3 TREND+PHASE UP1 UP_RIGHT BYTE1 COARSE
        """,
        "POSITION4 PHASE",
        Tuning(first_weight=1.5, drift_rate=0.25, unanimity_growth=0.75),
    ),
    "symbols": LayoutRecipe(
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
}
