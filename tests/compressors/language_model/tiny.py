"""Tiny Llama models with seeded random weights, and their forward pass in plain floats."""

import collections
import json

import numpy as np
import safetensors.numpy

WORDS = ["the", "cat", "sat", "on", "mat", "and", "dog", "ran", "to", "tree"]
CONFIG = {
    "model_type": "llama",
    "hidden_size": 72,
    "intermediate_size": 100,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "max_position_embeddings": 128,
    "rms_norm_eps": 1e-5,
    "rope_theta": 1000.0,
    "bos_token_id": 0,
}


def sentence(words, seed=0):
    return " ".join(np.random.default_rng(seed).choice(WORDS, words))


def tokenizer_settings(byte_level=True):
    """A BPE tokenizer with a token for each word, which lacks most bytes."""
    space = "Ġ" if byte_level else "▁"
    pieces, merges = ["<s>", space, *map(chr, range(33, 127))], []
    for word in WORDS:
        for length in range(len(word)):
            if (piece := space + word[: length + 1]) not in pieces:
                pieces.append(piece)
                merges.append([piece[:-1], piece[-1]])
    if byte_level:
        step = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    else:
        step = {"type": "Metaspace", "replacement": space, "prepend_scheme": "always"}
        pieces += [f"<0x{byte:02X}>" for byte in range(256)]
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    vocabulary = {piece: token for token, piece in enumerate(pieces)}
    model = {"type": "BPE", "vocab": vocabulary, "merges": merges, "byte_fallback": not byte_level}
    return {
        "version": "1.0",
        "added_tokens": [{"id": 0, "content": "<s>", "special": True, **flags}],
        "normalizer": None if byte_level else {"type": "Lowercase"},
        "pre_tokenizer": step,
        "decoder": step,
        "model": model,
    }


def write_model(folder, seed=0, byte_level=True, dtype=np.float32, **changes):
    """Write a model that expects the words in any order; return its settings and weights."""
    tokenizer = tokenizer_settings(byte_level)
    vocabulary = tokenizer["model"]["vocab"]
    config = CONFIG | {"vocab_size": len(vocabulary)} | changes
    hidden, inner = config["hidden_size"], config["intermediate_size"]
    size = config.get("head_dim", hidden // config["num_attention_heads"])
    queries, keys = size * config["num_attention_heads"], size * config["num_key_value_heads"]
    shapes = {"model.embed_tokens": (len(vocabulary), hidden), "model.norm": (hidden,)}
    if not config.get("tie_word_embeddings"):
        shapes["lm_head"] = len(vocabulary), hidden
    for layer in range(config["num_hidden_layers"]):
        own = {
            "input_layernorm": (hidden,),
            "post_attention_layernorm": (hidden,),
            "self_attn.q_proj": (queries, hidden),
            "self_attn.k_proj": (keys, hidden),
            "self_attn.v_proj": (keys, hidden),
            "self_attn.o_proj": (hidden, queries),
            "mlp.gate_proj": (inner, hidden),
            "mlp.up_proj": (inner, hidden),
            "mlp.down_proj": (hidden, inner),
        }
        shapes |= {f"model.layers.{layer}.{key}": shape for key, shape in own.items()}
    rng = np.random.default_rng(seed)
    weights = {
        key: rng.normal(0, shape[1] ** -0.5, shape) if shape[1:] else rng.uniform(0.8, 1.2, shape)
        for key, shape in shapes.items()
    }
    weights["model.embed_tokens"] *= np.sqrt(hidden)
    if "lm_head" in weights:  # One constant feature raises the logits of the words.
        weights["model.embed_tokens"][:, 0] = 12
        words = [token for piece, token in vocabulary.items() if piece[1:] in WORDS]
        weights["lm_head"][words, 0] = 1.5
    stored = {f"{key}.weight": value.astype(dtype) for key, value in weights.items()}
    folder.mkdir(exist_ok=True)
    safetensors.numpy.save_file(stored, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return config, {key[: -len(".weight")]: value.astype(float) for key, value in stored.items()}


def float_logits(config, weights, tokens):
    """The base-2 logits of what follows each token."""
    count, heads = len(tokens), config["num_attention_heads"]
    size = config.get("head_dim", config["hidden_size"] // heads)
    speeds = config["rope_theta"] ** (-np.arange(0, size, 2) / size)
    turn = np.exp(1j * np.outer(np.arange(count), speeds))

    def norm(x, gains):
        return gains * x / np.sqrt(np.mean(x**2, axis=1, keepdims=True) + config["rms_norm_eps"])

    def by_head(x):
        x = x.reshape(count, -1, size).swapaxes(0, 1)
        return np.repeat(x, heads // len(x), axis=0)

    x = weights["model.embed_tokens"][tokens]
    layers = collections.defaultdict(dict)
    for key, value in weights.items():
        if ".layers." in key:
            layers[key.split(".")[2]][key.split(".")[-1].split("_")[0]] = value
    for w in layers.values():
        q, k, v = (by_head(norm(x, w["input"]) @ w[key].T) for key in "qkv")
        q, k = ((z[..., : size // 2] + 1j * z[..., size // 2 :]) * turn for z in (q, k))
        odds = np.exp((q @ k.conj().swapaxes(1, 2)).real / np.sqrt(size)) * np.tri(count)
        attended = (odds / odds.sum(axis=2, keepdims=True)) @ v
        x = x + attended.swapaxes(0, 1).reshape(count, -1) @ w["o"].T
        gate, up = (norm(x, w["post"]) @ w[key].T for key in ("gate", "up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ w["down"].T
    head = weights.get("lm_head", weights["model.embed_tokens"])
    return norm(x, weights["model.norm"]) @ head.T / np.log(2)
