"""`kcomplex structure`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kcomplex.cli.options import (
    ContentOption,
    EffortOption,
    JobsOption,
    JsonOption,
    PlotOption,
    PrecisionOption,
    SeedOption,
    read_input,
)
from kcomplex.cli.terminal import about, notice, print_json, print_table
from kcomplex.io.outputs import check_outputs
from kcomplex.runtime.text import printable

if TYPE_CHECKING:
    import pandas

    from kcomplex.structure.result import StructureFunction

_MOST_ROWS = 14
_UNITS = {
    "image": "values of a picture",
    "sound": "samples of sound",
    "array": "values",
    "symbols": "bytes",
    "table": "cells of a table",
    "fasta": "letters of FASTA, in upper case and without titles or line ends",
}


def structure(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="PATH",
            readable=False,
            help="A picture, WAV, .npy, FASTA, a table (CSV, TSV, xlsx), or any file as symbols.",
        ),
    ],
    denoised: Annotated[
        Path | None,
        typer.Option("--denoise", metavar="OUT", help="Write the data without its noise."),
    ] = None,
    bits: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="With --denoise: the best version within N bits."),
    ] = None,
    families: Annotated[
        list[str] | None,
        typer.Option("--family", metavar="NAME", help="Search only this family; repeat for more."),
    ] = None,
    content: ContentOption = None,
    effort: EffortOption = "default",
    precision: PrecisionOption = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
    plot: PlotOption = None,
    jobs: JobsOption = None,
) -> None:
    """Split a file's bits into structure and noise."""
    from kcomplex.io.archives import compressed_format
    from kcomplex.io.documents import Document, check_writable, read_document, write_document
    from kcomplex.io.fasta import read_fasta
    from kcomplex.structure.search import structure_function

    if bits and not denoised:
        raise typer.BadParameter("--bits needs --denoise OUT")
    check_outputs([plot, denoised], [path])
    with about(path):
        raw = read_input(path)
        fasta = None if content else read_fasta(raw)
        document = Document(fasta.letters, "symbols") if fasta else read_document(raw, content)
    if denoised:
        check_writable(document, denoised)
    table = None if content or document.kind != "symbols" or fasta else _table(path, raw)
    if table is None and isinstance(document.values, bytes) and (packed := compressed_format(raw)):
        notice(f"{path} is {packed}, read as its bytes: for its content, see --as")
    with about(path):
        result = structure_function(
            document.values if table is None else table.squeeze(axis=1),
            families=families,
            effort=effort,
            seed=seed,
            precision=precision,
            progress=True,
            n_jobs=jobs,
        )
    if plot:
        from kcomplex.plots.canvas import save
        from kcomplex.plots.structures import structure_figure

        save(structure_figure(result, path.name), plot)
    if denoised:
        from kcomplex.denoising.denoise import denoise

        clean = denoise(document.values, bits=bits, seed=seed, progress=True, n_jobs=jobs)
        write_document(
            document._replace(values=fasta.rewritten(clean) if fasta else clean), denoised
        )
    kind = "fasta" if fasta else document.kind if table is None else "table"
    if as_json:
        print_json({"path": str(path), "read_as": kind} | result.to_dict())
    else:
        sides = " × ".join(f"{side:,}" for side in result.best.subject.data.values.shape)
        _report(result, f"{sides} {_UNITS[kind]}")


def _table(path: Path, raw: bytes) -> "pandas.DataFrame | None":
    """The table in a file whose name promises one."""
    from kcomplex.io.documents import TABLE_SUFFIXES, read_whole_table

    if TABLE_SUFFIXES.isdisjoint(each.lower() for each in path.suffixes[-2:]):
        return None
    try:
        return read_whole_table(raw)
    except ValueError as error:
        notice(f"{path} is read as its bytes, since it is no table: {error}")
        return None


def _report(result: "StructureFunction", read_as: str) -> None:
    print(*map(printable, result.verdict.split("\n")), f"read as      {read_as}", "", sep="\n")
    frontier = [each for each in result.family_models if each.model_bits < result.complexity]
    # Each family's shortest model, and others at even steps.
    shortest = {each.family: each for each in sorted(frontier, key=lambda each: -each.bits)}
    thinned = frontier[:: max(1, -(-len(frontier) // max(2, _MOST_ROWS - len(shortest))))]
    shown = {result.best, *shortest.values(), *thinned, result.models[-1]}
    rows = [
        (
            "*" * (each is result.best),
            *(f"{bits:,.0f}" for bits in (each.model_bits, each.data_bits, each.bits)),
            each.family,
            each.description,
        )
        for each in sorted(shown, key=lambda each: (each.model_bits, -each.data_bits, each.family))
    ]
    print_table(("", "model bits", "data bits", "total", "family", "model"), rows, words=(0, 4, 5))
