"""Threads, forks and half-read iterators leave the host program as they found it."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from facefactor import Gallery
from facefactor.linalg.threads import one_blas_thread
from facefactor.matching.deep import looks


def blas_threads():
    """NumPy's, which is the library that the methods use."""
    return next(pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"])


@pytest.fixture(autouse=True)
def host():
    """The host runs BLAS on two threads, whatever this machine has."""
    if not any("numpy" in pool["filepath"] for pool in threadpool_info()):
        pytest.skip("NumPy brings no BLAS of its own here")

    def set_threads(count):
        """In a thread that ends, since threadpoolctl ties a limit to the thread that set it."""
        with ThreadPoolExecutor(1) as pool:
            pool.submit(threadpool_limits, count, "blas").result()

    before = blas_threads()
    set_threads(2)
    yield
    set_threads(before)


@pytest.fixture
def gallery(portraits, method, tmp_path):
    with Gallery(tmp_path / "people.db", cropped=True, method=method) as gallery:
        gallery.enroll_many((name, photos[0]) for name, photos in list(portraits.items())[:6])
        yield gallery


def test_the_limit_lasts_until_the_last_of_overlapping_calls():
    entered, leave, seen = threading.Event(), threading.Event(), []

    def second():
        with one_blas_thread():
            entered.set()
            leave.wait()
            seen.append(blas_threads())

    thread = threading.Thread(target=second)
    with one_blas_thread():
        thread.start()
        entered.wait()
    leave.set()
    thread.join()
    assert (seen, blas_threads()) == ([1], 2)


def test_every_thread_gets_the_same_digits(gallery, portraits):
    probes = [photos[1] for photos in portraits.values()][:8]
    expected = [gallery.identify(probe) for probe in probes]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(gallery.identify, probes)) == expected
    assert blas_threads() == 2


def test_a_half_read_batch_holds_nothing(gallery, portraits):
    threads = threading.active_count()
    results = gallery.identify_many([portraits["person 00"][1]] * 2000)
    next(results)
    deadline = time.monotonic() + 60
    while blas_threads() != 2:  # The tasks in hand come to their end.
        assert time.monotonic() < deadline
        time.sleep(0.01)
    gallery.remove("person 01")
    del results
    assert threading.active_count() == threads


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_amid_other_threads_work_answers(gallery, portraits):
    import signal

    probe, stop = portraits["person 02"][1], threading.Event()

    def busy(work):
        while not stop.is_set():
            work()

    def edit():
        gallery.enroll("new", portraits["person 20"][0])
        gallery.remove("new")

    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(busy, work) for work in (lambda: gallery.identify(probe), edit)]
        try:
            for _ in range(4):
                time.sleep(0.03)
                if not (child := os.fork()):
                    try:
                        signal.alarm(60)
                        best = gallery.identify(probe)[0].candidates[0].name
                        os._exit(0 if (best, blas_threads()) == ("person 02", 2) else 1)
                    finally:
                        os._exit(2)
                assert os.waitpid(child, 0)[1] == 0
        finally:
            stop.set()
    assert [job.result() for job in jobs] == [None, None]


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_one_setting_limits_every_pool(method):
    script = f"""
import os, numpy as np
from facefactor import Gallery
from facefactor.datasets import make_faces
photos = [np.pad(face, 300, constant_values=110) for face in make_faces(2, 1, shape=(224, 184))[0]]
gallery = Gallery(method={method!r})
gallery.enroll_many(zip("ab", photos))
print(max(len(os.listdir("/proc/self/task")) for _ in gallery.identify_many(photos)))
"""
    unset = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    command, limited = [sys.executable, "-c", script], unset | {"OMP_NUM_THREADS": "1"}
    assert subprocess.check_output(command, env=limited, text=True) == "1\n"


def test_threads_run_the_network_side_by_side(models, portraits, monkeypatch):
    both_inside, run = threading.Barrier(2, timeout=60), looks.run_sface
    with Gallery(cropped=True, method="deep") as gallery:
        gallery.enroll("a", photo := portraits["person 00"][0])
        monkeypatch.setattr(looks, "run_sface", lambda *a: (both_inside.wait(), run(*a))[1])
        with ThreadPoolExecutor(2) as pool:
            one, other = pool.map(gallery.identify, [photo, photo])
    assert one == other
