import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import bt_critters as bt
from bt_critters.base.workers import job_seed, open_executor, run_jobs


def test_results_keep_the_jobs_order_on_any_executor():
    jobs, finished = list(range(20)), []
    expected = [job_seed(job) for job in jobs]
    assert run_jobs(job_seed, jobs) == expected
    with open_executor(2) as processes, ThreadPoolExecutor(3) as threads:
        assert run_jobs(job_seed, jobs, processes, lambda: finished.append(1)) == expected
        assert run_jobs(job_seed, jobs, threads) == expected
    assert len(finished) == len(jobs)


def test_job_seeds_differ_by_every_label():
    assert len({job_seed(1, 23), job_seed(12, 3), job_seed(1, 2, 3), job_seed(2, 23)}) == 4


def test_a_jobs_error_reaches_the_caller():
    with ThreadPoolExecutor(2) as threads, pytest.raises(ValueError, match="two"):
        run_jobs(int, ["1", "two", "3"], threads)


def test_a_scheduler_without_dask_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(bt.Error, match=r"bt-critters\[cluster\]"), open_executor(scheduler="unused"):
        pass


def test_an_empty_cluster_gets_a_note_and_a_closed_one_a_message(monkeypatch, caplog):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("bt_critters.base.workers._CONNECT_SECONDS", 1)
    local = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=0, **local) as cluster:

        def jobs():
            yield 1
            cluster.close()

        with (
            pytest.raises(bt.Error, match="closed before the work was done"),
            open_executor(scheduler=cluster.scheduler_address) as executor,
        ):
            run_jobs(abs, jobs(), executor)
    assert "Waiting for a worker" in caplog.text
