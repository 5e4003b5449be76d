"""A real scheduler and real workers, each a process on loopback."""

import json
import os
import subprocess
import sys
import time

from wikiquake._support import cluster

PATIENCE = 60


class Dask:
    def __init__(self, folder, environment, stack):
        self._folder, self._environment, self._stack = folder, os.environ | environment, stack
        self.workers = {}
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                self.address = json.loads((folder / "scheduler.json").read_text())["address"]
                return
            except (OSError, ValueError):
                assert time.monotonic() < deadline
                time.sleep(0.05)

    def have_workers(self, count):
        for _ in range(count - len(self.workers)):
            worker = self._start("worker", self.address, "--nthreads", "1", "--no-nanny", "--local-directory", ".")
            self.workers[worker.pid] = worker
        with cluster.connect(self.address) as client:
            client.wait_for_workers(count, PATIENCE)

    def _start(self, *arguments):
        private = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *private]
        process = subprocess.Popen(command, cwd=self._folder, env=self._environment, stderr=subprocess.DEVNULL)
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process
