"""A model's files, from a folder or the Hugging Face Hub. Nothing in them is run as code."""

import json
import logging
import math
from pathlib import Path
from typing import Any, NamedTuple

import ml_dtypes  # noqa: F401 (it lets NumPy hold bfloat16)
import numpy as np
import safetensors
from numpy.typing import NDArray

from kcomplex.coding.elementary import exact_exp, exact_log

_WEIGHTS, _INDEX = "model.safetensors", "model.safetensors.index.json"
_FLOAT_TYPES = "BF16", "F16", "F32", "F64"


class Architecture(NamedTuple):
    """The sizes and constants of a Llama model."""

    layers: int
    hidden: int
    intermediate: int
    heads: int
    key_heads: int
    head_size: int
    vocabulary: int
    positions: int
    first_token: int
    tied: bool
    epsilon: float
    turns: tuple[float, ...]  # How far each pair of a head's features turns from token to token.


class Checkpoint:
    """The files of the model `name`: those in a folder, or else those at a Hub `revision`."""

    def __init__(self, name: str, folder: Path | None, revision: str | None) -> None:
        self.name, self._folder, self._revision = name, folder, revision
        config = self._json("config.json")
        try:
            self.architecture = _architecture(config, name)
        except (KeyError, TypeError, ArithmeticError, AttributeError) as error:
            raise ValueError(f"{name}: config.json lacks a usable setting: {error}") from None
        self.tokenizer_file = self._file("tokenizer.json")
        self._homes: dict[str, Any] = {}
        self.parameters = 0  # In the tensors that have been read.
        for path in self._weight_files():
            try:
                file = safetensors.safe_open(path, "numpy", backend="pread")
            except safetensors.SafetensorError as error:
                raise ValueError(f"{name}: {path.name} is damaged: {error}") from None
            self._homes |= dict.fromkeys(file.keys(), file)  # type: ignore[no-untyped-call]

    def tensor(self, key: str, *shape: int) -> NDArray[Any]:
        """The weights of that name, as they are stored."""
        if (file := self._homes.get(key := f"{key}.weight")) is None:
            raise ValueError(f"{self.name}: the weights lack {key}")
        stored = file.get_slice(key)
        if stored.get_dtype() not in _FLOAT_TYPES or tuple(stored.get_shape()) != shape:
            raise ValueError(
                f"{self.name}: {key} is {stored.get_dtype()} {stored.get_shape()}, where"
                f" config.json calls for floats of shape {list(shape)}"
            )
        tensor: NDArray[Any] = file.get_tensor(key)
        if not np.isfinite(tensor).all():
            raise ValueError(f"{self.name}: {key} holds NaN or infinity")
        self.parameters += tensor.size
        return tensor

    def _weight_files(self) -> list[Path]:
        if whole := self._find(_WEIGHTS):
            return [whole]
        if not self._find(_INDEX):
            raise ValueError(f"{self.name} has no {_WEIGHTS}, and no other format is read")
        parts = set(self._json(_INDEX).get("weight_map", {}).values())
        return [self._file(Path(part).name) for part in sorted(parts)]

    def _json(self, file: str) -> dict[str, Any]:
        content = self._file(file).read_bytes()
        try:
            return dict(json.loads(content))
        except (ValueError, TypeError) as error:
            raise ValueError(f"{self.name}: {file} is damaged: {error}") from None

    def _file(self, file: str) -> Path:
        if (path := self._find(file)) is None:
            raise ValueError(f"{self.name} has no {file}")
        return path

    def _find(self, file: str) -> Path | None:
        if self._folder:
            return path if (path := self._folder / file).is_file() else None
        from huggingface_hub import errors, hf_hub_download

        logger = logging.getLogger("huggingface_hub")
        level = logger.level
        try:
            logger.setLevel(logging.ERROR)  # With no network it would warn twice at each retry.
            return Path(hf_hub_download(self.name, file, revision=self._revision))
        except errors.RemoteEntryNotFoundError:
            return None
        except errors.HFValidationError:
            raise ValueError(f"{self.name} is neither a folder nor a model's name") from None
        except errors.LocalEntryNotFoundError:
            raise OSError(
                f"{self.name} is no folder, and its {file} could not be fetched from the Hugging"
                " Face Hub: check the name and the network"
            ) from None
        except errors.HfHubHTTPError as error:
            raise OSError(
                f"{self.name} is no folder, and the Hugging Face Hub answered"
                f" {error.response.status_code} for it: check the name, and that you have access"
            ) from None
        except Exception as error:  # The client passes on its HTTP library's own errors.
            raise OSError(f"{self.name}: the download of {file} failed: {error}") from error
        finally:
            logger.setLevel(level)


def _architecture(config: dict[str, Any], name: str) -> Architecture:
    if (kind := config.get("model_type")) != "llama":
        raise ValueError(f"{name} has the architecture {kind!r}, and only 'llama' is supported")
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    settings = config | {"rope_type": rope.get("rope_type", rope.get("type", "default"))}
    supported: dict[str, list[object]] = {
        "hidden_act": ["silu"],
        "attention_bias": [False],
        "mlp_bias": [False],
        "quantization_config": [None],
        "rope_type": ["default", "llama3"],
    }
    for key, values in supported.items():
        if key in settings and settings[key] not in values:
            raise ValueError(f"{name} has {key} = {settings[key]!r}, which is not supported")
    hidden, heads = config["hidden_size"], config["num_attention_heads"]
    sizes = (
        config["num_hidden_layers"],
        hidden,
        config["intermediate_size"],
        heads,
        key_heads := config.get("num_key_value_heads") or heads,
        head_size := config.get("head_dim") or hidden // heads,
        config["vocab_size"],
        config.get("max_position_embeddings", 2048),
    )
    first_token = config.get("bos_token_id") or 0
    whole = all(isinstance(size, int) and size > 0 for size in sizes)
    if not whole or heads % key_heads or head_size % 2 or not 0 <= first_token < sizes[6]:
        raise ValueError(f"{name}: the sizes in config.json do not fit together")
    log_base = exact_log(float(rope.get("rope_theta", config.get("rope_theta", 10_000))))
    turns = [exact_exp(-log_base * at / head_size) / math.tau for at in range(0, head_size, 2)]
    if settings["rope_type"] == "llama3":
        turns = [_slowed(each, rope) for each in turns]
    tied, epsilon = config.get("tie_word_embeddings", False), config.get("rms_norm_eps", 1e-6)
    return Architecture(*sizes, first_token, bool(tied), float(epsilon), tuple(turns))


def _slowed(turns: float, rope: dict[str, float]) -> float:
    """Llama 3 slows the features that turn only a few times in its original window."""
    low, high = rope["low_freq_factor"], rope["high_freq_factor"]
    share = (turns * rope["original_max_position_embeddings"] - low) / (high - low)
    share = float(np.clip(share, 0, 1))
    return turns * (share + (1 - share) / rope["factor"])
