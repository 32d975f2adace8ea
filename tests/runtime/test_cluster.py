"""A real Dask cluster gives what one core gives, even if a worker is killed part-way."""

import contextlib
import json
import logging
import os
import signal
import socket

import dask
import distributed
import joblib
import numpy as np
import pytest

import kcomplex as kc
from kcomplex.bounds.contest import ContestOptions
from kcomplex.bounds.files import Source, measure_all
from kcomplex.cli.app import run
from kcomplex.data.blocks import BLOCK_BYTES
from kcomplex.runtime import cluster as connection
from kcomplex.runtime import parallel
from kcomplex.runtime.progress import Tracker
from tests.similarity.sets import speech

WORKERS = 2


class Killer(distributed.WorkerPlugin):
    """Kills one worker as it starts a task, once `after` tasks have been started on any."""

    name = "killer"

    def __init__(self, folder, after):
        self.folder, self.after = folder, after

    def transition(self, key, start, finish, **_details):
        if finish == "executing":
            for turn in range(self.after + 1):
                with contextlib.suppress(FileExistsError):
                    (self.folder / str(turn)).touch(exist_ok=False)
                    if turn == self.after:
                        os.kill(os.getpid(), signal.SIGKILL)
                    return


@pytest.fixture(scope="module")
def client():
    with (
        # By default the cluster soon gives up on a worker that it finds restarting.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1 hour"}),
        distributed.LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    words = speech(0, 99_000, 0)
    for name, count, size in (("files", 8, 9000), ("texts", 300, 150)):
        (folder / name).mkdir()
        for index in range(count):
            (folder / name / f"{index:03}").write_text(words[300 * index :][: size + index])
    with (folder / "large").open("wb") as file:
        file.write(words.encode())
        file.truncate(2 * BLOCK_BYTES + 9)
    return folder


@contextlib.contextmanager
def watched(client, folder, kill_after=None):
    """Require that the block's work went to the cluster, and that a worker died if one was to."""
    client.wait_for_workers(WORKERS, timeout=120)
    before = set(client.nthreads())
    finished = client.cluster.scheduler.n_tasks
    if kill_after is not None:
        client.register_plugin(Killer(folder, kill_after))
    try:
        yield
    finally:
        client.wait_for_workers(WORKERS, timeout=120)
        if kill_after is not None:
            client.unregister_worker_plugin(Killer.name)
    assert len(before - set(client.nthreads())) == (kill_after is not None)
    assert client.cluster.scheduler.n_tasks - finished >= 2


def measure_files(inputs, n_jobs):
    sources = [Source(path) for path in sorted((inputs / "files").iterdir())]
    return [
        each.lengths for each in measure_all(sources, None, ContestOptions("fast"), n_jobs=n_jobs)
    ]


def measure_blocks(inputs, n_jobs):
    return kc.complexity(inputs / "large", effort="fast", n_jobs=n_jobs).witness.code


def score_tiles(inputs, n_jobs):
    return kc.distance_matrix(sorted((inputs / "texts").iterdir()), n_jobs=n_jobs).tolist()


def run_trials(inputs, n_jobs):
    trials = kc.study("sine", n=20, trials=4, max_degree=5, n_jobs=n_jobs).trials
    return [[choice[:2] for choice in trial.choices.values()] for trial in trials]


# Each with the number of tasks that start before the kill. A matrix first models three batches.
CALLS = {
    "files": (measure_files, 3),
    "blocks": (measure_blocks, 1),
    "tiles": (score_tiles, 4),
    "trials": (run_trials, 2),
}
COMMANDS = {
    "files": ("estimate files --effort fast --json", 3),
    "blocks": ("estimate large --effort fast --json", 1),
    "tiles": ("distance texts --compressor zstd --json", 20),
    "trials": ("study --n 20 --trials 4 --max-degree 5 --json", 2),
}


@pytest.mark.parametrize("work", CALLS)
def test_joblibs_backend(client, inputs, tmp_path, work):
    call, kill_after = CALLS[work]
    expected = call(inputs, n_jobs=1)
    for after in (None, kill_after):
        with watched(client, tmp_path, after), joblib.parallel_config(backend="dask"):
            assert call(inputs, n_jobs=None) == expected


@pytest.mark.parametrize("work", COMMANDS)
def test_the_scheduler_option(client, inputs, tmp_path, monkeypatch, capsys, work):
    def output(*options):
        assert run([*line.split(), *options]) == 0
        return json.loads(capsys.readouterr().out)

    line, kill_after = COMMANDS[work]
    monkeypatch.chdir(inputs)  # The workers stay where they were, and cannot see these paths.
    expected = output("--jobs", "1")
    for after in (None, kill_after):
        with watched(client, tmp_path, after):
            assert output("--scheduler", client.scheduler.address) == expected


def spread(function, tasks):
    with joblib.parallel_config(backend="dask"), Tracker(False, None, "") as tracker:
        return list(parallel.parallel_map(function, tasks, n_jobs=None, tracker=tracker))


def test_a_tasks_error_comes_back_and_the_cluster_works_on(client, monkeypatch):
    with pytest.raises(ValueError, match="invalid literal"):
        spread(int, ["1", "x", "3"])
    assert spread(np.sum, [np.ones(9999), np.ones(999)]) == [9999, 999]
    monkeypatch.setattr(parallel, "VERSION", "0.0")
    with pytest.raises(ValueError, match="install the same version"):
        spread(int, ["1", "2"])


def test_a_task_that_the_cluster_gives_up_on_is_an_error_and_no_hang(client, tmp_path, monkeypatch):
    monkeypatch.setattr(client.cluster.scheduler, "allowed_failures", 0)
    with watched(client, tmp_path, 1), pytest.raises(ChildProcessError, match="lack of memory"):
        spread(int, ["1", "2"])


def test_an_address_without_a_scheduler_gets_one_line(inputs, monkeypatch, capsys):
    monkeypatch.setattr(connection, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        assert run(["distance", str(inputs / "files"), "--scheduler", address]) == 1
    assert capsys.readouterr().err.startswith(
        f"kcomplex: error: no Dask scheduler answers at {address}"
    )
