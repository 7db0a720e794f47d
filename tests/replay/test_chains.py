"""Under HANGSNOOP_DEBUG, each thread's chain is followed to its end, with or without a finding."""
import re

import pytest

from support import ROOT

SAMPLES = ROOT / "tests/replay"
DEBUG = {"HANGSNOOP_DEBUG": "1"}


@pytest.mark.parametrize("sample, lines", [
    ("764f8f8/healthy-wait-slow-holder", ["waits for mutex", "is held by thread", "has a timeout"]),
    ("764f8f8/pipe-cycle-unread", ["waits for its child", "waits to write", "is full", "closes a cycle"]),
    ("764f8f8/dead-owner-cancelled", ["waits for mutex", "(exited)", "is a dead end"]),
    ("764f8f8/healthy-wait-fifo", ["waits on a descriptor that is not followed"]),
    ("194a6d5/side-exit-two-timers", ["can be freed by the handler of a timer"]),
    ("194a6d5/frozen", ["is stopped, traced or frozen"]),
])
def test_the_first_threads_chain(hangsnoop, sample, lines):
    result = hangsnoop("report", SAMPLES / f"{sample}.json", env=DEBUG)
    told = re.findall(r"from thread (\d+): (.*)", result.stderr)
    chain = [line for tid, line in told if tid == told[0][0]]
    assert len(chain) == len(lines) and all(part in line for part, line in zip(lines, chain)), chain


def test_following_chains_changes_no_verdict(hangsnoop):
    sample = SAMPLES / "764f8f8/whole-host-watch.json"
    debugged = hangsnoop("report", "--json", sample, env=DEBUG)
    assert "closes a cycle" in debugged.stderr
    assert debugged.stdout == hangsnoop("report", "--json", sample).stdout
