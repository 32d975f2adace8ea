import pytest

import kcomplex as kc
from tests.compressors.language_model.tiny import write_model


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    write_model(path := tmp_path_factory.mktemp("tiny"))
    return path


@pytest.fixture(scope="session")
def lm(folder):
    return kc.LanguageModel(folder)
