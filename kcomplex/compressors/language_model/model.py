"""`LanguageModel`: a pretrained model as a compressor."""

import contextlib
import copy
import functools
import hashlib
import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kcomplex.coding.coder import Coder
from kcomplex.compressors.compressor import Compressor, Job, Setting, code_raw_size, decoded
from kcomplex.data.value import Data
from kcomplex.runtime.parallel import check_jobs, configured_jobs

if TYPE_CHECKING:
    from kcomplex.compressors.language_model.stream import TokenStream

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M"
PINNED_REVISIONS = {DEFAULT_MODEL: "93efa2f097d58c2a74874c7e644dbc9b0cee75a2"}
_EXTRA_MODULES = "huggingface_hub", "ml_dtypes", "safetensors", "tokenizers"
_ALWAYS_TRIED_BYTES = 1 << 12
_LEAST_TEXT_SHARE = (
    0.75  # Of the bytes, valid as UTF-8. Noise has about 0.57, and Latin-1 over 0.9.
)
_MOST_THREADS = 8  # More would each get too little of a batch.


class LanguageModel(Compressor):
    """A pretrained language model, to pass as `compressor=`. It needs the extra `kcomplex[lm]`.

    Its weights are not counted, so a bound is conditional on them, and text that the model was
    trained on looks simpler than it is. The code decodes on any processor, with `using=` the model.

    Parameters
    ----------
    name_or_folder : str or Path
        A model of the Llama architecture: a folder with `config.json`, `tokenizer.json` and
        safetensors weights, or else a name on the Hugging Face Hub, whose files are downloaded once
        to its usual cache. The default takes 270 MB.
    revision : str, optional
        The Hub's branch, tag or commit. The default model is pinned to one commit.

    Attributes
    ----------
    name : str
    parameters : int
        How many weights it has.
    description : str
        Both in words, as results state them.
    digest : str
        Identifies the weights, their settings and the tokens, wherever they were loaded from.

    Examples
    --------
    >>> import kcomplex as kc
    >>> lm = kc.LanguageModel()  # doctest: +SKIP
    >>> kc.complexity("A short text.", compressor=lm).witness.decode(using=lm)  # doctest: +SKIP
    'A short text.'
    """

    def __init__(
        self, name_or_folder: str | os.PathLike[str] = DEFAULT_MODEL, *, revision: str | None = None
    ) -> None:
        if not isinstance(name_or_folder, str | os.PathLike):
            raise TypeError(f"name_or_folder is {name_or_folder!r}: give a model's name or folder")
        self.name = os.fspath(name_or_folder)
        folder = Path(self.name).resolve() if os.path.isdir(self.name) else None
        if not folder and (isinstance(name_or_folder, os.PathLike) or os.path.exists(self.name)):
            raise ValueError(f"{self.name} is no folder: give the one that holds config.json")
        revision = revision or PINNED_REVISIONS.get(self.name)
        try:
            from kcomplex.compressors.language_model.checkpoint import Checkpoint
            from kcomplex.compressors.language_model.transformer import Transformer
            from kcomplex.compressors.language_model.vocabulary import TokenVocabulary

            checkpoint = Checkpoint(self.name, folder, revision)
        except ModuleNotFoundError as error:
            if error.name not in _EXTRA_MODULES:
                raise
            raise ImportError(
                f"a language model needs {error.name}: pip install 'kcomplex[lm]'"
            ) from None
        sizes = checkpoint.architecture
        self.vocabulary = TokenVocabulary(checkpoint.tokenizer_file, sizes.vocabulary)
        self.transformer = Transformer(checkpoint, len(self.vocabulary.pieces))
        digest = hashlib.sha256(repr((sizes, self.vocabulary.pieces)).encode())
        for array in self.transformer.arrays():
            digest.update(array.view("u1").data)
        self.digest, self.parameters = digest.hexdigest(), checkpoint.parameters
        count = f"{self.parameters / 1e6:,.0f} million" if self.parameters >= 1e7 else None
        self.description = f"{self.name} ({count or f'{self.parameters:,}'} weights)"
        self._origin = folder or self.name, revision
        self._n_jobs: int | None = None
        self._lock = threading.RLock()

    @property
    def method(self) -> str:
        """What a result says when this model gave its code."""
        return f"language model {self.description}, conditional on it"

    def __repr__(self) -> str:
        return f"LanguageModel({self.description})"

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process loads the model for itself, once.
        return _reloaded, (*self._origin, self.digest, self.description)

    def __copy__(self) -> "LanguageModel":
        twin = object.__new__(LanguageModel)
        vars(twin).update(vars(self))
        return twin

    def with_jobs(self, n_jobs: int | None) -> "LanguageModel":
        """The same model, working on each text with so many threads."""
        check_jobs(n_jobs)
        twin = copy.copy(self)
        twin._n_jobs = configured_jobs(-1) if n_jobs is None else n_jobs
        return twin

    @contextlib.contextmanager
    def stream(self, most_bytes: int, given: bytes = b"") -> Iterator["TokenStream"]:
        """A stream for text that follows `given`. Texts take turns, which bounds the memory."""
        import joblib

        from kcomplex.compressors.language_model.stream import TokenStream

        n_jobs = int(self._n_jobs or 1)
        threads = min(n_jobs if n_jobs > 0 else joblib.cpu_count() + 1 + n_jobs, _MOST_THREADS)
        with self._lock, ThreadPoolExecutor(threads := max(threads, 1)) as pool:
            known = self.vocabulary.spell(given)
            yield TokenStream(
                self.transformer, self.vocabulary, known, most_bytes, pool.map, threads
            )

    def suits(self, job: Job) -> bool:
        """Long binary data would take the model hours to lose on."""
        raw = job.data.raw
        if raw.size <= _ALWAYS_TRIED_BYTES:
            return True
        return len(str(raw.data, "utf-8", "ignore").encode()) >= _LEAST_TEXT_SHARE * raw.size

    def write(self, coder: Coder, job: Job) -> str | None:
        if not self.suits(job):
            return None
        raw = job.data.raw
        coder.flag(job.given.size > 0)
        code_raw_size(coder, job.data.form, raw.size)
        with self.stream(raw.size, job.given.tobytes()) as stream:
            finished = stream.encode(coder, raw.tobytes(), most_bits=job.bits_to_beat)
        return self.method if finished else None

    def read(self, coder: Coder, setting: Setting) -> Data:
        given = setting.given_bytes.tobytes() if coder.flag() else b""
        size_bytes = code_raw_size(coder, setting.form)
        with self.stream(size_bytes, given) as stream:
            return decoded(setting.form, stream.decode(coder, size_bytes))


@functools.lru_cache(1)
def _reloaded(origin: str | Path, revision: str | None, digest: str, words: str) -> LanguageModel:
    model = LanguageModel(origin, revision=revision)
    if model.digest != digest:
        raise ValueError(f"{origin} holds other weights here than where it was first loaded")
    model.description = words
    return model
