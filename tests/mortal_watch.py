"""The `watch` command in a process that starts at once, to be killed."""

import multiprocessing
import os
import sys
from contextlib import contextmanager

# The processes are forked from one that has imported these. It must not use Polars, whose threads a fork loses.
_IMPORTED = ["pytest", "wikiquake.cli.watch", "wikiquake.live.running", "wikiquake.sources.stream"]


def _watch(arguments, said, failures):
    from wikiquake.cli import main
    from wikiquake.live import courier
    from wikiquake.outputs.alerts import webhooks
    from wikiquake.sources.stream import EventStream, client

    EventStream.__init__.__kwdefaults__ |= {"backoff": (0.02, 0.1), "stall_seconds": 1.0}
    webhooks.webhook.__kwdefaults__["timeout"] = 1.0
    # A held edit takes two quiet spells to be counted, and both must fit well inside a stall.
    client.BATCH_SECONDS, client.QUIET_SECONDS = 0.05, 0.15
    deliver, errors = courier.deliver, [RuntimeError("planted failure")] * failures

    def failing(*arguments, **options):
        if errors:
            raise errors.pop()
        return deliver(*arguments, **options)

    courier.deliver = failing
    os.dup2(os.open(said, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    sys.argv = ["wikiquake", "watch", *map(str, arguments)]
    main()


@contextmanager
def mortal_watch(arguments, said, failures=0):
    """Leaving is a kill -9. It appends what it says to the file `said`, and its delivery thread fails so often."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_IMPORTED)
    process = context.Process(target=_watch, args=(arguments, said, failures))
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()
        process.close()
