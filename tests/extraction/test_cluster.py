"""`extract` on a real scheduler and real workers."""

import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event

import pytest
from dask_cluster import PATIENCE, Dask
from sources.made_up_dumps import assert_same_tables

from wikiquake._support import cluster
from wikiquake._support.locations import locate
from wikiquake.errors import InputError
from wikiquake.extraction import extract
from wikiquake.extraction.cluster_workers import ClusterWorkers
from wikiquake.sources import ReadOptions
from wikiquake.sources.tables.extracted import read_extracted

ALL = ReadOptions(words=True)


def test_a_scheduler_without_workers_is_refused(dask, dumps, out, monkeypatch):
    while dask.workers:
        dask.workers.popitem()[1].kill()
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.1)
    with pytest.raises(InputError, match="it has no workers"):
        extract(dumps, out, scheduler=dask.address)
    assert not out.exists()


def test_a_missing_scheduler_or_library_is_refused(dumps, out, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(InputError, match=f"{address}: no scheduler answers"):
            extract(dumps, out, scheduler=address)
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(InputError, match="`cluster` extra"):
            extract(dumps, out, scheduler=address)


def test_unfit_workers_are_refused(dask, dumps, out, monkeypatch):
    dask.have_workers(2)
    # On one machine, only a relative path means different things to different processes.
    monkeypatch.chdir(out.parent)
    with cluster.connect(dask.address) as client:
        for inputs, output, name in (([locate("a.xml")], out, r"a\.xml"), (dumps, locate("."), r"\.")):
            with pytest.raises(InputError, match=f"^{name}: the worker tcp://.* cannot see this"):
                ClusterWorkers(client, None).check(inputs, output)
    monkeypatch.setattr(cluster, "__version__", "99.0")
    with pytest.raises(InputError, match=r"the worker .* has wikiquake \d.* Install wikiquake 99\.0"):
        extract(dumps, out, scheduler=dask.address)


def test_a_bad_dump_is_named_and_a_run_to_s3_resumes(dask, dumps, out, s3, monkeypatch):
    dask.have_workers(2)
    monkeypatch.chdir(out.parent)
    names, good = [dump.name for dump in dumps], dumps[1].read_bytes()
    dumps[1].write_bytes(good[:-30])
    with pytest.raises(InputError, match=r"b\.xml: near byte .*truncated"):
        extract(names, s3, scheduler=dask.address)
    dumps[1].write_bytes(good)
    assert extract(names, s3, scheduler=dask.address).skipped >= 1
    extract(dumps, out, jobs=1)
    assert_same_tables(read_extracted(locate(s3), ALL), read_extracted(out, ALL))


def test_killing_a_worker_midway_changes_nothing(dask, dumps, out, web, tmp_path, small_loads):
    """One dies in the middle of a dump, and the other between two sorting tasks."""
    dask.have_workers(2)
    urls, options = [f"{web.url}/{dump.name}" for dump in dumps], {"namespaces": None, "words": True}
    send, is_stalled, may_go_on = web.send, Event(), Event()

    def stall(path, source, target):
        if path == "/b.xml" and not is_stalled.is_set():
            target.write(source.read(100))
            is_stalled.set()
            may_go_on.wait(PATIENCE)
        send(path, source, target)

    two_done, replaced = Event(), []

    def progress(stage, done, total):
        if stage == "Extracting" and done == 2:
            two_done.set()
        if stage.endswith("round 2") and not replaced:
            replaced.append(dask.workers.popitem()[1].kill())
            dask.have_workers(1)

    web.send = stall
    with ThreadPoolExecutor() as threads, cluster.connect(dask.address) as client:
        run = threads.submit(extract, urls, out, scheduler=dask.address, progress=progress, **options)
        assert is_stalled.wait(PATIENCE)
        assert two_done.wait(PATIENCE)
        (busy,) = (worker for worker, tasks in client.processing().items() if tasks)
        dask.workers.pop(client.run(os.getpid)[busy]).kill()
        may_go_on.set()
        result = run.result(PATIENCE)
    assert replaced
    assert result == extract(dumps, tmp_path / "local", jobs=1, **options)
    assert_same_tables(read_extracted(out, ALL), read_extracted(tmp_path / "local", ALL))
    assert sorted(out.glob("edits/*")) == sorted(out.glob("edits/*.parquet"))


def test_a_lost_scheduler_is_reported(tmp_path_factory, dumps, out, web, monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_SECONDS", PATIENCE)
    with ExitStack() as stack:
        dask = Dask(tmp_path_factory.mktemp("dask"), {"no_proxy": "127.0.0.1"}, stack)
        dask.have_workers(1)
        web.send = lambda *_: (dask.scheduler.kill(), dask.scheduler.wait())
        with pytest.raises(OSError, match="the connection was lost"):
            extract(f"{web.url}/a.xml", out, scheduler=dask.address)


def test_a_port_that_stays_silent_is_no_scheduler(dumps, out, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(InputError, match="no scheduler answers"):
        extract(dumps, out, scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
