"""The option `--language-model`."""

from typing import TYPE_CHECKING, Annotated

import typer

from kcomplex.cli.terminal import notice

if TYPE_CHECKING:
    from kcomplex.compressors.language_model.model import LanguageModel

LanguageModelOption = Annotated[
    str | None,
    typer.Option(
        metavar="MODEL",
        help="Compress with a language model: a folder, or a name on the Hugging Face Hub such as"
        " HuggingFaceTB/SmolLM2-135M.",
    ),
]


def load_language_model(name: str | None, jobs: int | None) -> "LanguageModel | None":
    """The model of that name, if there is one, with a word on what its figures mean."""
    if name is None:
        return None
    from kcomplex.compressors.language_model.model import LanguageModel

    try:
        model = LanguageModel(name)
    except ImportError as error:
        raise ValueError(str(error)) from None
    notice(
        f"figures by {model.description} are conditional on it: its weights are not counted, and"
        " text that it was trained on looks simpler than it is"
    )
    return model.with_jobs(jobs)
