"""Dask arrays, memory-mapped files, and a real cluster on loopback that loses a worker."""

import os
import signal
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from facefactor import PCA2D, FactorAnalysis2D, Gallery
from facefactor.datasets import Dataset, make_faces
from facefactor.evaluation import evaluate
from facefactor.linalg.parallel import parallel_map

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def stack():
    return make_faces(20, 10, shape=(32, 24))[0]


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **options) as cluster:
        yield cluster


@pytest.mark.parametrize("model", [FactorAnalysis2D(3), PCA2D(3, direction="both")], ids=repr)
@pytest.mark.parametrize("chunks", [(7, -1, -1), (50, 10, 10), ((1, 0, 199), 32, 24)])
def test_a_dask_array_gives_the_same_model(stack, model, chunks):
    scores = clone(model).fit_transform(da.from_array(stack, chunks))
    assert isinstance(scores, da.Array)
    assert_allclose(scores.compute(), clone(model).fit_transform(stack), atol=1e-7)


def test_a_memory_mapped_file_is_not_copied(tmp_path):
    stack = np.random.default_rng(0).integers(0, 256, (3000, 112, 92), "u1")
    np.save(tmp_path / "stack.npy", stack)
    tracemalloc.start()
    model = FactorAnalysis2D().fit(np.load(tmp_path / "stack.npy", mmap_mode="r"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < stack.size * 8 / 4
    assert_allclose(model.loadings_, FactorAnalysis2D().fit(stack).loadings_)


def test_a_fit_survives_a_killed_worker(cluster, stack, tmp_path):
    def die_once(chunk, block_id):
        if block_id[0] == 12 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    chunks = da.from_array(stack, (10, -1, -1)).map_blocks(die_once, meta=stack[:0])
    with distributed.Client(cluster):
        model = FactorAnalysis2D(3).fit(chunks)
    assert (tmp_path / "died").exists()
    assert_allclose(model.loadings_, FactorAnalysis2D(3).fit(stack).loadings_, atol=1e-9)


def test_what_is_shared_goes_to_each_worker_once(cluster):
    class Model:
        def __reduce__(self):
            return os.urandom, (16,)  # Each copy that is unpickled is different.

    address = cluster.scheduler_address
    copies = set(parallel_map(lambda model, _: model, range(40), shared=Model(), scheduler=address))
    assert 1 <= len(copies) <= 2


@pytest.mark.filterwarnings("ignore:.*cop(y|ies)")
def test_evaluate_survives_a_killed_worker(cluster, stack):
    def kill_early(folds, *_):
        yield next(folds)
        os.kill(cluster.workers[1].pid, signal.SIGKILL)
        yield from folds

    data = Dataset.of(stack, np.arange(200) // 10)
    there = evaluate(data, scheduler=cluster.scheduler_address, progress=kill_early)
    assert [r.rank1 for r in there.results] == [r.rank1 for r in evaluate(data).results]


@pytest.mark.usefixtures("portrait_folders")
def test_identify_survives_a_killed_worker(cluster):
    gallery = Gallery("people.db", cropped=True, method="multiview")
    gallery.enroll_many("enrolled")
    # The workers started in another folder, so they cannot open these paths themselves.
    photos = [*sorted(Path("probes").iterdir()), "missing.png", "people.db"] * 12
    results = gallery.identify_many(photos, scheduler=cluster.scheduler_address)
    first = next(results)
    os.kill(cluster.workers[0].pid, signal.SIGKILL)
    assert [first, *results] == list(gallery.identify_many(photos))
