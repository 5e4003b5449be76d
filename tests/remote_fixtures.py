"""A web server, an object store and a cluster, all on loopback."""

import shutil
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from dask_cluster import PATIENCE, Dask

from wikiquake._support import cluster


class _Handler(SimpleHTTPRequestHandler):
    """It ignores requests for ranges."""

    def copyfile(self, source, target):
        self.server.send(self.path, source, target)

    def log_message(self, *_):
        pass


@pytest.fixture
def web(tmp_path, monkeypatch):
    """`tmp_path` on a loopback web server. Replace `send` to meddle with a download."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=tmp_path)) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.send = lambda path, source, target: shutil.copyfileobj(source, target)
        server.handle_error = lambda *_: None
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def s3_settings(tmp_path_factory):
    """The environment for a mock S3 on loopback that has a bucket called `store`."""
    import httpx
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint, nowhere = (
        f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        str(tmp_path_factory.mktemp("aws") / "none"),
    )
    httpx.put(f"{endpoint}/store", trust_env=False).raise_for_status()
    yield {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ENDPOINT_URL_S3": endpoint,
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": nowhere,
        "AWS_SHARED_CREDENTIALS_FILE": nowhere,
        "no_proxy": "127.0.0.1",
    }
    server.stop()


@pytest.fixture
def s3(s3_settings, tmp_path, monkeypatch):
    """The URL of an empty prefix."""
    for name, value in s3_settings.items():
        monkeypatch.setenv(name, value)
    return f"s3://store/{tmp_path.name}"


@pytest.fixture(scope="module")
def dask(tmp_path_factory, s3_settings):
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setattr(cluster, "WORKER_SECONDS", PATIENCE)
        yield Dask(tmp_path_factory.mktemp("dask"), s3_settings, stack)
