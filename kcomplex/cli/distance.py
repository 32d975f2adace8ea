"""`kcomplex distance`."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from kcomplex.cli.language_model import LanguageModelOption, load_language_model
from kcomplex.cli.options import (
    STANDARD_INPUT,
    ContentOption,
    JobsOption,
    JsonOption,
    PlotOption,
    SchedulerOption,
    input_files,
    read_input,
    workers,
)
from kcomplex.cli.terminal import describe_error, notice, print_json, print_table
from kcomplex.io.outputs import check_outputs, csv_text, write_whole
from kcomplex.runtime.text import printable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from kcomplex.io.media import Content
    from kcomplex.similarity.items import Item

_MOST_COLUMNS = 12  # A wider matrix would not fit a terminal.


def distance(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...", readable=False, help="Files, folders, or - for standard input."
        ),
    ],
    compressor: Annotated[
        Literal["lz4", "zstd", "zlib", "bz2", "lzma", "mixing"] | None,
        typer.Option(help="Use the classical NCD with this compressor. [default: shared phrases]"),
    ] = None,
    language_model: LanguageModelOption = None,
    content: ContentOption = None,
    tree: Annotated[
        Path | None, typer.Option(metavar="OUT.nwk", help="Write the tree, in Newick format.")
    ] = None,
    table: Annotated[
        Path | None, typer.Option("--csv", metavar="OUT.csv", help="Write the matrix.")
    ] = None,
    as_json: JsonOption = False,
    plot: PlotOption = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Compare files: 0 for the same content, near 1 for unrelated."""
    from kcomplex.similarity.distance import distance_matrix

    if compressor and language_model:
        raise typer.BadParameter("give --compressor or --language-model, not both")
    files, failures = input_files(paths)
    check_outputs([tree, table, plot], files)
    files, items = _readable(files, content, failures)
    for failure in failures:
        notice(f"error: {failure}")
    if len(files) < 2:
        raise ValueError(f"a distance needs two or more files, and {len(files)} could be read")
    model = load_language_model(language_model, jobs)
    with workers(scheduler):
        matrix = distance_matrix(items, compressor=model or compressor, progress=True, n_jobs=jobs)
    method = model.method if model else compressor

    names = _short_names(files)
    # Files first: a reader that closes the pipe early must not lose them.
    if table:
        _write_csv(table, matrix, names)
    if tree or plot:
        _write_clusters(tree, plot, matrix, names)
    if as_json:
        print_json(_as_dict(matrix, names, files, method))
    else:
        _print_tables(matrix, names, hint=table is None)
        if model:
            print(f"\nThe distance is by the {printable(model.method)}.")
        elif compressor is None:
            print("\nThe distance is an overlap of phrases, and uses no compressor.")
    raise typer.Exit(1 if failures else 0)


def _readable(
    files: list[Path], content: "Content | None", failures: list[str]
) -> tuple[list[Path], list["Item"]]:
    """The files that can be read, and their items. Why the rest cannot goes to `failures`."""
    from kcomplex.io.archives import SIGNATURE_BYTES, compressed_format
    from kcomplex.io.media import read_content
    from kcomplex.similarity.items import as_item

    good, items, packed = [], [], []
    for file in files:
        try:
            if content or file == STANDARD_INPUT or not file.is_file():
                raw = read_input(file)
                items.append(as_item(read_content(raw, content) if content else raw, "it"))
            else:
                with file.open("rb") as stream:
                    packed += [file] if compressed_format(stream.read(SIGNATURE_BYTES)) else []
                items.append(as_item(file, "it"))
            good.append(file)
        except (OSError, ValueError, TypeError) as error:
            failures.append(describe_error(error, file))
    if packed:
        others = f" and {len(packed) - 1} more" if packed[1:] else ""
        notice(
            f"already compressed: {packed[0]}{others}. Such files seem unrelated unless they are"
            " copies; to compare what they hold, pass --as image, --as signal or --as text"
        )
    return good, items


def _short_names(files: list[Path]) -> list[str]:
    """The paths, less the folders that they all share."""
    levels = zip(*(file.parts[:-1] for file in files), strict=False)
    shared = len(list(itertools.takewhile(lambda folders: len(set(folders)) == 1, levels)))
    return [str(Path(*file.parts[shared:])) for file in files]


def _as_dict(
    matrix: "NDArray[np.float64]", names: list[str], files: list[Path], compressor: str | None
) -> dict[str, Any]:
    from kcomplex.similarity.tree import nearest_pairs

    nearest = [
        {"name": names[pair.first], "nearest": names[pair.second], "distance": pair.distance}
        for pair in nearest_pairs(matrix)
    ]
    described = {"compressor": compressor, "paths": list(map(str, files)), "names": names}
    return described | {"pairs": nearest, "matrix": matrix}


def _print_tables(matrix: "NDArray[np.float64]", names: list[str], *, hint: bool) -> None:
    from kcomplex.similarity.tree import nearest_pairs

    pairs = [(names[a], names[b], f"{apart:.4f}") for apart, a, b in nearest_pairs(matrix)]
    print_table(("file", "nearest", "distance"), pairs, words=(0, 1))
    if len(names) <= _MOST_COLUMNS:
        print()
        rows = (
            (number, name, *(f"{cell:.3f}" for cell in row))
            for number, (name, row) in enumerate(zip(names, matrix, strict=True), 1)
        )
        print_table(("", "file", *map(str, range(1, len(names) + 1))), rows, words=(1,))
    elif hint:
        notice(f"the matrix of {len(names):,} files is too wide to print: pass --csv or --json")


def _write_csv(path: Path, matrix: "NDArray[np.float64]", names: Sequence[str]) -> None:
    rows = ([name, *row.tolist()] for name, row in zip(names, matrix, strict=True))
    write_whole(path, csv_text([["file", *names], *rows]).encode())


def _write_clusters(
    tree: Path | None, plot: Path | None, matrix: "NDArray[np.float64]", names: Sequence[str]
) -> None:
    from kcomplex.similarity.tree import cluster, newick

    links = cluster(matrix)
    if tree:
        write_whole(tree, f"{newick(links, names)}\n".encode())
    if plot:
        from kcomplex.plots.canvas import save
        from kcomplex.plots.distances import distances_figure

        save(distances_figure(matrix, links, names), plot)
