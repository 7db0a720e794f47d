"""Imitations of kernels that lack something: CentOS 7's, and one built without CONFIG_SCHED_INFO."""
from pathlib import Path

import pytest

from support import HANGSNOOP
from support.hangs import only_finding

BTF = Path("/sys/kernel/btf/vmlinux")
CONTAINED = ["unshare", "--pid", "--fork"]


@pytest.fixture
def check_on_centos_7(run, program):
    return lambda subject, **options: run([*program("old_kernel"), HANGSNOOP, "check", "--json",
                                           "--min-age", "0s", "--pid", subject.pid], **options)


@pytest.mark.parametrize("line, waits, kind", [("force_init_race victim", "futex*3", "fork-lock-leak"),
                                               ("mutex_ring", "futex*3", "lock-cycle"),
                                               ("dead_owner returned", "futex", "dead-owner"),
                                               ("pipe_cycle unread", "wait write", "lock-cycle"),
                                               ("file_lock_cycle crossed", "flock*2", "lock-cycle")])
def test_centos_7_shows_a_hang(target, program, incident_libc, check_on_centos_7, line, waits, kind):
    result = check_on_centos_7(target(program(line, incident_libc), waits))
    # Without BPF, any process of this machine that cannot be read may hold a pipe or a file lock too.
    assert [found["kind"] for found in result.findings] == [kind], result
    assert result.findings[0]["certainty"] == "proven" or "_cycle" in line, result


def test_centos_7_knows_the_owners_in_a_container(target, program, incident_libc, check_on_centos_7):
    ring = target([*CONTAINED, *program("mutex_ring", incident_libc)], "wait futex*3")
    only_finding(check_on_centos_7(ring), "lock-cycle")
    held = target([*CONTAINED, *program("healthy_wait slow-holder", incident_libc)], "wait futex sleep")
    result = check_on_centos_7(held)
    assert result.select("summary", findings=0), result
    assert not result.select("coverage", pid=lambda pid: pid in held.pids), result


def test_a_kernel_that_lists_no_file_locks_is_a_gap(target, program, check_on_centos_7):
    hung = target(program("file_lock_cycle crossed"), "flock*2")
    result = check_on_centos_7(hung, env={"NO_LOCK_LINES": "1"})
    assert (result.status, result.findings) == (3, []), result
    assert result.select("coverage", blind=True, remedy=lambda text: "lslocks" in text), result


def test_without_sched_info_only_the_ages_are_lost(ring, run, tmp_path):
    types = tmp_path / "vmlinux"
    types.write_bytes(BTF.read_bytes().replace(b"\0last_arrival\0", b"\0not_built_in\0"))
    result = run(["unshare", "--mount", "sh", "-c", f'mount --bind "$0" {BTF} && exec "$@"', types,
                  HANGSNOOP, "check", "--json", "--pid", ring.pid])
    assert only_finding(result, "lock-cycle")["since_is_lower_bound"]
    assert [(gap["subject"], gap["blind"]) for gap in result.select("coverage")] == [("ages", False)]
