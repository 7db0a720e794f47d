"""Large hangs, under the service's cap on memory and a cap on CPU time that quadratic work would break."""
import resource
import sys

import pytest

from support import HANGSNOOP
from support.hangs import assert_clean, only_finding, nodes_of

CAPS = ["prlimit", f"--data={256 << 20}", "--cpu=15"]
PEAK_MEMORY = """import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
sys.exit(status)"""

pytestmark = pytest.mark.unsanitized


@pytest.fixture
def crowd(target, program):
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(5000)
    yield lambda line, waits, before=(), **options: target([*before, *program(f"crowd {line}")], waits,
                                                           **options)
    sys.setrecursionlimit(limit)


@pytest.fixture
def check(run):
    return lambda pid: run([*CAPS, HANGSNOOP, "check", "--json", "--timeout", "100s", "--pid", pid])


def assert_past_a_limit(result, words):
    assert (result.status, result.findings) == (3, []), result
    assert result.select("coverage", reason="limit", blind=True, detail=lambda text: words in text), result


def test_a_chain_of_10000_threads_in_a_pid_namespace(crowd, check):
    hung = crowd("chain 10000", "wait pause futex*10000", before=["unshare", "--pid", "--fork"])
    finding = only_finding(check(hung.pid), "lock-cycle")
    assert finding["summary"].startswith("2 threads")
    assert len(finding["chain"]) == 300 and any("more waits are not shown" in n for n in finding["notes"])


def test_a_queue_of_10000_threads(crowd, check):
    finding = only_finding(check(crowd("queue 10000", "pause futex*10000").pid), "lock-cycle")
    assert max(node.get("count", 1) for node in nodes_of(finding)) >= 9998
    assert len(finding["chain"]) < 10


def test_a_ring_of_3000_threads(crowd, check):
    finding = only_finding(check(crowd("ring 3000", "pause futex*3000").pid), "lock-cycle")
    assert finding["summary"].startswith("3000 threads")


def test_500_hangs_in_one_process(crowd, check):
    result = check(crowd("pairs 1000", "pause futex*1000").pid)
    assert len({found["id"] for found in result.select("finding", certainty="proven")}) == 500, result


def test_a_pipeline_of_2000_processes(crowd, check):
    hung = crowd("pipeline 2000", "wait futex read*1999")
    assert len(only_finding(check(hung.pid), "self-deadlock")["pids"]) == 2001


def test_500_hangs_under_a_line_of_1000_parents(crowd, check):
    hung = crowd("lineage 1000", "wait*1001 futex*500", env={"BELOW": "500"})
    findings = check(hung.pid).select("finding", kind="self-deadlock", certainty="proven")
    assert len(findings) == 500
    assert max(len(found["pids"]) for found in findings) == 1002
    for found in findings:
        is_whole = len(found["pids"]) == 1002
        assert is_whole != any("under another finding" in note for note in found["notes"])
        assert found["ends"] == ("never" if is_whole else "unknown")


def test_800_libc_locks_that_any_waiter_may_hold(crowd, check):
    only_finding(check(crowd("libc-locks 800", "pause futex*800").pid), "lock-cycle")


def test_4000_threads_on_pipes_of_their_own(crowd, check):
    assert_clean(check(crowd("readers 4000", "pause read*4000").pid))


@pytest.mark.parametrize("line, waits", [("mutex_ring", "futex*3"), ("pipe_cycle unread", "wait write")])
def test_a_deadlock_beside_an_idle_pool_of_768_workers(crowd, target, program, run, line, waits):
    pool, hung = crowd("pool 768", "pause read*768"), target(program(line), waits)
    result = run(["/usr/bin/python3", "-c", PEAK_MEMORY, *CAPS, HANGSNOOP, "check", "--json",
                  "--min-age", "0s", "--timeout", "100s", "--pid", pool.pid, "--pid", hung.pid])
    assert only_finding(result, "lock-cycle")["pids"] == hung.pids
    assert result.select("summary", complete=True) and int(result.stderr) < 50 << 10, result


def test_as_many_descriptors_as_allowed_up_to_100000(crowd, check):
    count = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1] - 10, 100000)
    only_finding(check(crowd(f"descriptors {count}", "read").pid), "lock-cycle")


def test_a_reader_of_proc_is_not_taken_for_a_holder(crowd, check, spawn):
    """Each look at a descriptor takes a reference to its file for a moment."""
    hung = crowd("descriptors 10000", "read")
    spawn(["/usr/bin/python3", "-c", f"import os\nwhile os.stat('/proc/{hung.pid}/fd/9'): pass"])
    for _ in range(3):
        only_finding(check(hung.pid), "lock-cycle")


def test_60000_mappings(crowd, check):
    only_finding(check(crowd("mappings 60000", "futex").pid), "self-deadlock")


def test_more_than_a_million_waits_are_a_gap(crowd, check):
    assert_past_a_limit(check(crowd("reapers 1100", "pause*1101 wait*1100").pid), "1000000 waits")


def test_a_chain_that_leads_too_far_out_of_scope_is_a_gap(crowd, check):
    hung = crowd("pipeline 1200", "wait futex read*1199")
    assert_past_a_limit(check(hung.pids[-1]), "1000 steps")
