import joblib
import pytest

from kcomplex.runtime.parallel import parallel_map
from kcomplex.runtime.progress import Portion, Tracker, chunks


@pytest.mark.parametrize("backend", ["threading", "loky", "multiprocessing", "sequential"])
def test_every_backend_gives_the_results_in_order(backend):
    with joblib.parallel_config(backend=backend, n_jobs=2), Tracker(False, None, "") as tracker:
        assert list(parallel_map(int, "12345", n_jobs=None, tracker=tracker)) == [1, 2, 3, 4, 5]


def test_chunks_cover_the_range_and_report_their_share():
    reports = []
    with Tracker(lambda done, _: reports.append(done), 100, "") as tracker, Portion(tracker, 100):
        assert list(chunks(12, 4, start=2, share=0.5)) == [slice(2, 6), slice(6, 10), slice(10, 12)]
        assert reports[-1] == pytest.approx(50)
