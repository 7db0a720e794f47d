"""Processes in containers, on a libc that is gone, and on no glibc that can be examined."""
import functools

import pytest

from support import PROGRAMS, Libc
from support.cache import call
from support.hangs import Target, only_finding, nodes_of, unblock

COMPILERS = {"musl": ["musl-gcc"], "static": ["gcc", "-static"],
             "32-bit": ["gcc", "-m32", "-idirafter", "/usr/include/x86_64-linux-gnu"]}
UNSHARE = ["unshare", "--mount", "--pid", "--fork", "--mount-proc"]
# The program runs from an overlay at a path where the host has an empty folder.
ENTER = """
mount -t tmpfs layers layers && mkdir layers/upper layers/work &&
mount -t overlay image -o lowerdir=image,upperdir=layers/upper,workdir=layers/work libc && exec "$@"
"""


@pytest.fixture
def own_libc(incident_libc, tmp_path):
    """A stripped copy that the test may move or delete."""
    (tmp_path / "libc").mkdir()
    return Libc(incident_libc.version, tmp_path / "libc", stripped=True)


@pytest.fixture
def contained(target, program, own_libc, tmp_path):
    """contained(line, waits) is a program that runs as pid 1 of its own PID and mount namespaces."""
    def start_inside(line, waits, gated=False):
        argv = program(line, own_libc)
        own_libc.folder.rename(tmp_path / "image")
        for name in ("libc", "layers"):
            (tmp_path / name).mkdir()
        outer = target([*UNSHARE, "sh", "-c", ENTER, "sh", *argv], f"wait {waits}", gated)
        return Target(outer.command, outer.gate, pid=outer.pids[1])

    return start_inside


@pytest.mark.parametrize("line, waits, kind", [("force_init_race victim", "futex*3", "fork-lock-leak"),
                                               ("mutex_ring", "futex*3", "lock-cycle"),
                                               ("fork_with_mutex_held", "wait pause futex", "inherited-lock"),
                                               ("dead_owner returned", "futex", "dead-owner")])
def test_check_looks_into_a_container(contained, check, line, waits, kind):
    hung = contained(line, waits)
    finding = only_finding(check(hung), kind)
    # What started the container may be a victim too.
    assert set(finding["pids"]) - {hung.command.pid} == set(hung.pids)
    assert {node["ns_pid"] for node in nodes_of(finding, pid=hung.pid) if "ns_pid" in node} == {1}
    # The first process of a namespace ignores a signal that it does not catch, unless it is SIGKILL.
    unblock(finding, hung)
    hung.command.wait()


def assert_leak_is_traced(watch, racer):
    watcher = watch("--pid", racer.pid)
    racer.open_gate()
    finding = watcher.wait_for("finding", kind="fork-lock-leak", certainty="proven")
    assert ("fork-unlock", True, racer.pid) in [(event["event"], event["skipped"], event["pid"])
                                                for event in finding["timeline"]]


def test_probes_reach_into_a_container(contained, watch):
    assert_leak_is_traced(watch, contained("force_init_race victim", "sleep futex", gated=True))


def test_a_libc_that_an_upgrade_replaced(target, program, own_libc, libc, watch, check):
    racer = target(program("force_init_race victim", own_libc), "sleep futex", gated=True)
    own_libc.path.unlink()
    own_libc.path.write_bytes(libc("2.36").path.read_bytes())
    assert_leak_is_traced(watch, racer)
    assert "fork" in str(only_finding(check(racer.settle("futex*3")), "fork-lock-leak")["chain"])


@pytest.fixture(scope="module", params=COMPILERS)
def foreign(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)

    @functools.cache
    def build(name):
        call(*COMPILERS[request.param], "-O1", "-pthread", "-o", folder / name, PROGRAMS / f"{name}.c")
        return folder / name

    return build


def test_a_foreign_deadlock_is_found_or_owned_up_to(foreign, target, check):
    result = check(target([foreign("mutex_ring")], "futex*3"), "--min-age", "0s")
    if result.findings:
        assert [found["kind"] for found in result.findings] == ["lock-cycle"], result
    else:
        assert result.status == 3 and result.select("coverage", blind=True, detail=bool), result


def test_a_pipe_cycle_needs_no_knowledge_of_the_libc(foreign, target, check):
    only_finding(check(target([foreign("pipe_cycle"), "unread"], "wait write")), "lock-cycle")


def test_a_foreign_idle_pool_is_no_finding(foreign, target, check):
    result = check(target([foreign("healthy_wait"), "pool"], "futex*9"), "--min-age", "0s")
    assert result.findings == [] and result.status == (3 if result.select("coverage", blind=True) else 0)


def test_a_sockets_timeout_is_seen_in_a_foreign_program(foreign, target, check):
    assert not check(target([foreign("healthy_wait"), "timed-socket"], "read*2"), "--min-age", "0s").findings
