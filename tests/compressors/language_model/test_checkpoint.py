import http.server
import json
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
import safetensors.numpy

import kcomplex as kc
from tests.compressors.language_model.tiny import write_model


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model_type": "gpt2"}, "architecture 'gpt2'"),
        ({"attention_bias": True}, "attention_bias = True"),
        ({"rope_scaling": {"rope_type": "yarn"}}, "rope_type = 'yarn'"),
        ({"num_key_value_heads": 4}, "do not fit together"),
        ({"hidden_size": None}, "usable setting"),
        ({"intermediate_size": 64}, r"gate_proj.weight is F32 \[100, 72\]"),
        ({"num_hidden_layers": 3}, "lack model.layers.2"),
        ({"vocab_size": 50}, "more than the model's 50 tokens"),
    ],
)
def test_settings_that_cannot_be_followed_are_named(tmp_path, changes, cause):
    config, _ = write_model(tmp_path)
    (tmp_path / "config.json").write_text(json.dumps(config | changes))
    with pytest.raises(ValueError, match=cause):
        kc.LanguageModel(tmp_path)


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_damaged_or_missing_file_is_named(tmp_path, name):
    write_model(tmp_path)
    file = tmp_path / name
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(ValueError, match=f"{name} is"):
        kc.LanguageModel(tmp_path)
    file.unlink()
    with pytest.raises(ValueError, match=f"has no {name}"):
        kc.LanguageModel(tmp_path)


def test_a_path_is_never_taken_for_a_name_on_the_hub(tmp_path, folder):
    for path in (tmp_path / "absent", str(folder / "config.json")):
        with pytest.raises(ValueError, match="is no folder"):
            kc.LanguageModel(path)


def test_weights_that_are_not_finite_are_refused(tmp_path):
    write_model(tmp_path)
    weights = safetensors.numpy.load_file(file := tmp_path / "model.safetensors")
    safetensors.numpy.save_file(weights | {"model.norm.weight": np.full(72, np.nan)}, file)
    with pytest.raises(ValueError, match="NaN"):
        kc.LanguageModel(tmp_path)


def test_weights_in_several_files_are_the_same_model(tmp_path, lm):
    write_model(tmp_path)
    weights = safetensors.numpy.load_file(tmp_path / "model.safetensors")
    (tmp_path / "model.safetensors").unlink()
    homes = {key: f"part-{at % 2}.safetensors" for at, key in enumerate(weights)}
    for home in set(homes.values()):
        part = {key: weights[key] for key in weights if homes[key] == home}
        safetensors.numpy.save_file(part, tmp_path / home)
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": homes}))
    assert kc.LanguageModel(tmp_path).digest == lm.digest


def test_a_missing_extra_is_named(monkeypatch, folder):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    monkeypatch.delitem(sys.modules, "kcomplex.compressors.language_model.vocabulary", False)
    with pytest.raises(ImportError, match=r"pip install 'kcomplex\[lm\]'"):
        kc.LanguageModel(folder)


class EmptyHub(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(404)
        self.send_header("X-Error-Code", "RepoNotFound")
        self.end_headers()


@pytest.mark.parametrize(("offline", "cause"), [("1", "the network"), ("0", "answered 404")])
def test_a_model_that_cannot_be_fetched_is_one_line_of_error(tmp_path, offline, cause):
    with http.server.HTTPServer(("127.0.0.1", 0), EmptyHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        settings = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HUB_OFFLINE": offline,
            "HF_HOME": str(tmp_path),
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "no_proxy": "127.0.0.1",
        }
        line = [sys.executable, "-m", "kcomplex", "estimate", __file__, "--language-model", "a/b"]
        done = subprocess.run(line, env=os.environ | settings, capture_output=True, text=True)
        hub.shutdown()
    lines = [line for line in done.stderr.splitlines() if "Compiling" not in line]
    assert (done.returncode, len(lines)) == (1, 1)
    assert cause in lines[0]
