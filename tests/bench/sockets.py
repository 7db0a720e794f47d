"""The rows about idle connections."""
import time

from support import HANGSNOOP

from .native import usage_of
from .stage import HERE, PYTHON, USAGE, family
from .table import footprint_rows, growth_rows, interleave

# Short enough that the measured scans include those that look for stalled peers.
MIN_AGE = 2


def connect(stage, start, connections, threads):
    servers = start([stage.new.compile(HERE / "connections.c"), connections, threads])
    servers.wait_for_text("connected")
    return servers


def quiet(stage):
    with family() as start:
        servers = connect(stage, start, 20000, 10000)
        watcher = start([HANGSNOOP, "watch", "--json", "--min-age", f"{MIN_AGE}s", "--pid", servers.pid])
        watcher.wait_for("ready")
        time.sleep(3 * MIN_AGE)
        usage = start([*PYTHON, USAGE, "scans", watcher.pid, 5]).wait().wait_for("usage")
        assert watcher.stop().wait_for("summary", complete=True, findings=0)["examined"]["threads"] > 10000
    yield from footprint_rows("`watch --pid`, 10,000 threads in recv and 20,000 connections", usage)


def growth(stage):
    def sample(connections):
        with family() as start:
            servers = connect(stage, start, connections, connections // 2)
            result, usage = usage_of(start, "check", "--min-age", "0s", "--pid", servers.pid)
            assert not result.findings, result
            return usage

    yield from growth_rows("`check`, 2,000 to 20,000 connections, half with a thread in recv",
                           interleave(3, small=lambda: sample(2000), large=lambda: sample(20000)))
