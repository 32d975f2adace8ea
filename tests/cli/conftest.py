from typing import NamedTuple

import pytest

from kcomplex.cli.app import run


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def kcomplex(capsys, tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        status = run(list(map(str, arguments)))
        return Ran(status, *capsys.readouterr())

    return command
