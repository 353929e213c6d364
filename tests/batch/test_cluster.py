"""A real Dask scheduler with two workers, on loopback."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import conjoint_widgets as cw

distributed = pytest.importorskip("distributed")

WORKER = """
import asyncio, sys
from distributed import Worker
async def work():
    async with Worker(sys.argv[1], host="127.0.0.1", nthreads=1, dashboard=False,
                      dashboard_address="127.0.0.1:0", memory_limit=0, death_timeout=60) as worker:
        await asyncio.wait_for(worker.finished(), 600)
asyncio.run(work())
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A client, and the workers by process number. Each works in an empty folder, far from the studies."""
    options = {"host": "127.0.0.1", "protocol": "tcp", "scheduler_port": 0, "processes": False}
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(n_workers=0, **options, **quiet) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        command = [sys.executable, "-c", WORKER, local.scheduler_address]
        workers = [
            subprocess.Popen(command, cwd=home, env={**os.environ, "TMPDIR": str(home)})
            for home in (tmp_path_factory.mktemp("w") for _ in range(2))
        ]
        try:
            client.wait_for_workers(2, timeout=120)
            yield client, {worker.pid: worker for worker in workers}
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_bootstrap_is_the_same_on_a_cluster(cluster):
    answers = cw.Project().answers
    here, there = (cw.fit_mnl(answers, bootstrap=20, executor=e).resamples for e in (None, cluster[0]))
    np.testing.assert_array_equal(here, there)


@pytest.mark.skipif(sys.platform == "win32", reason="finds a worker as its kernel's parent")
def test_a_cluster_writes_the_same_reports_though_a_worker_is_ended(
    cluster, tmp_path, monkeypatch, quick_studies, signals, countries
):
    client, workers = cluster
    monkeypatch.chdir(tmp_path)
    countries.to_csv("real.csv", index=False)
    settings = {"model": {"draws": 50}, "segments": {"segments": 1}, "report": {"template": "analysis"}}
    cw.write_study(None, "real.toml", answers={"file": "real.csv"}, **settings)
    sources = [*(path.name for path in quick_studies("Slow", "One")), "real.toml"]
    (signals / "hold").touch()

    def end_a_worker():
        try:
            for _ in range(2400):
                if started := list(signals.glob("Slow.*")):
                    worker = workers[int(started[0].suffix[1:])]
                    worker.kill()
                    return worker.wait()
                time.sleep(0.05)
            return None
        finally:
            (signals / "hold").unlink()

    with ThreadPoolExecutor(1) as aside:
        ended = aside.submit(end_a_worker)
        there = cw.batch(sources, "there", scheduler=client.scheduler.address, seed=4)
    assert ended.result() == -9
    assert {int(path.suffix[1:]) for path in signals.glob("Slow.*")} == set(workers)
    here = cw.batch(sources, "here", seed=4)
    assert not there.failed + here.failed
    folders = [
        {
            path.relative_to(folder): path.read_bytes()
            for path in folder.rglob("*.*")
            if path.suffix in (".html", ".csv", ".svg")
        }
        for folder in (tmp_path / "here", tmp_path / "there")
    ]
    assert any(path.name == "utilities.csv" for path in folders[0])
    assert folders[0] == folders[1]
