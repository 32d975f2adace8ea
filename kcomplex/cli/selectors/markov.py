"""`--model markov`."""

import itertools
from typing import Any

import kcomplex
from kcomplex.cli.selectors.reading import read_series
from kcomplex.cli.selectors.request import Chosen, Request
from kcomplex.data.sequences import joined_sequences
from kcomplex.io.fasta import Fasta
from kcomplex.io.tables.table import Table


def choose(table: Table | Fasta, request: Request) -> Chosen:
    """Choose the memory of a column of symbols, of one line of them, or of a FASTA file."""
    options = request.keywords(max_order="max_order")
    sequence: Any
    if isinstance(table, Fasta):
        letters, count = table.letters.decode(), len(table.lengths)
        bounds = itertools.pairwise([0, *itertools.accumulate(table.lengths)])
        records = [letters[start:stop] for start, stop in bounds]
        sequence = letters if count == 1 else joined_sequences(records, "records", surely=True)
        words = f"{len(letters):,} letters in {count:,} FASTA record{'s' * (count > 1)}"
        source, facts = {"rows": count}, {"data": words}
    elif table.rows.size == len(table.columns) == 1:
        sequence = str(table.columns[0].cells[0])
        source, facts = {"rows": 1}, {"data": f"one line of {len(sequence):,} symbols"}
    else:
        rows = read_series(table, request, labels=True)
        sequence, source, facts = rows.y.dropna(), rows.source, rows.facts
    found = kcomplex.select_markov(sequence, **options)
    return Chosen(found, source, facts | {"best": found.best.description})
