"""Settings in which a host's hang is hard to see. Each gives the finding, or a blind gap with its remedy."""
import errno
import re

import pytest

from support import sweep
from support.hangs import assert_found_or_blind, only_finding
from support.job_cycles import incident_b
from support.stage import CHECK, assert_explains, stage

OWN_RUN = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /run && exec "$@"', "-"]


@pytest.fixture
def ring(guest, libc):
    """The path of a program that deadlocks."""
    return guest.push_program(libc("2.36").compile("mutex_ring"))


@pytest.fixture
def stuck_unit(guest, ring):
    guest.run(f"systemd-run --unit ring {ring}")
    guest.wait_until("hangsnoop check --unit ring; [ $? = 2 ]")
    return "ring"


def without_process_counts(text):
    """A live guest's processes come and go between two runs of `doctor`."""
    return re.sub(r"in \d+ processes", "in N processes", text)


def test_the_hosts_pids_with_a_run_of_its_own(guest):
    scene = incident_b("hidden")
    stage(guest, scene)
    assert_explains(only_finding(guest.hangsnoop(*CHECK, "--json", under=OWN_RUN), "job-cycle"), scene)
    only_finding(guest.hangsnoop(*CHECK, "--json", "--unit", "hidden_b", under=OWN_RUN), "job-cycle")
    assert guest.hangsnoop("audit", "--json", under=OWN_RUN).select("finding", kind="job-cycle")
    doctor = guest.hangsnoop("doctor", under=OWN_RUN)
    assert doctor.status == 0
    assert without_process_counts(doctor.stdout) == without_process_counts(guest.hangsnoop("doctor").stdout)
    guest.watch(under=OWN_RUN).wait_for("finding", kind="job-cycle", certainty="proven")


def test_a_frozen_unit(guest, stuck_unit):
    guest.run(f"systemctl freeze {stuck_unit}")
    assert_found_or_blind(guest.hangsnoop(*CHECK, "--json", "--unit", stuck_unit))


@pytest.mark.parametrize("tasks", [1, 2])
def test_with_no_thread_to_be_had(guest, stuck_unit, tasks):
    limited = ["systemd-run", "--quiet", "--wait", "--pipe", f"--property=TasksMax={tasks}"]
    result = guest.hangsnoop(*CHECK, "--json", "--unit", stuck_unit, under=limited)
    assert_found_or_blind(result)
    assert result.findings or result.select("coverage", remedy=lambda text: "TasksMax" in text), result


def test_lockdown_is_named(guest, stuck_unit):
    guest.run("echo confidentiality >/sys/kernel/security/lockdown")
    result = guest.hangsnoop(*CHECK, "--json", "--unit", stuck_unit)
    assert_found_or_blind(result)
    assert result.select("coverage", reason="bpf", remedy=lambda text: "lockdown=integrity" in text), result
    assert "lockdown=integrity" in guest.hangsnoop("doctor").stdout


@pytest.mark.parametrize("inside", [True, False], ids=["inside", "outside"])
def test_the_way_out_for_a_containers_init_works_from_where_it_was_printed(guest, ring, inside):
    container = guest.spawn(f"exec unshare --pid --fork --mount-proc {ring}")
    init = f"$(cat /proc/{container.pid}/task/{container.pid}/children)"
    enter = f"nsenter --target {init} --pid --mount" if inside else ""
    command = f"{enter} hangsnoop check --json --pid {1 if inside else init}"
    guest.wait_until(f"{command}; [ $? = 2 ]")
    way_out = only_finding(guest.run(command, check=False), "lock-cycle")["unblock"]
    boot = guest.read("/proc/sys/kernel/random/boot_id")
    if inside:
        assert guest.run(way_out, check=False).status, "pasted on the host, it must do nothing"
    guest.run(f'{enter} sh -c "$(cat)"', stdin=way_out, check=False)
    container.wait()
    assert guest.read("/proc/sys/kernel/random/boot_id") == boot


def test_no_failed_call_to_systemd_hides_a_job_cycle(guest, libc):
    stage(guest, incident_b("injected"))
    injector = guest.push_program(libc("2.36").compile("fail_call"))

    def check_failing(number):
        return guest.hangsnoop(*CHECK, "--json", "--unit", "injected_b",
                               under=[injector, number, errno.EIO, "sockets"])

    unharmed = check_failing(0)
    only_finding(unharmed, "job-cycle")
    calls = int(re.search(r"fail_call: (\d+) calls", unharmed.stderr)[1])
    for number in range(1, calls, sweep.size(calls // 8, 1)):
        assert_found_or_blind(check_failing(number))
