"""The beds are what the other tests take them for."""
import time

import pytest

from support import LIBC_VERSIONS, process

pytestmark = pytest.mark.unsanitized


@pytest.mark.parametrize("stripped", [False, True])
@pytest.mark.parametrize("version", LIBC_VERSIONS)
def test_program_runs_on_its_private_libc(libc, run, version, stripped):
    copy = libc(version, stripped)
    program = copy.compile("libc_version", jemalloc=version != "2.12")
    assert run([program]).stdout == f"{version}\n"
    loaded = [line for line in run([copy.loader, "--list", program]).stdout.splitlines() if "/" in line]
    assert loaded and all(str(copy.folder) in line for line in loaded)
    assert " main_arena\n" in run(["nm", copy.debug]).stdout
    if stripped:
        described = run(["readelf", "-SnW", copy.path]).stdout
        assert ".symtab" not in described and "Build ID" not in described


def test_orphans_die_with_their_family(run):
    family = process.Family()
    parent = process.LocalCommand(family, ["sh", "-c", "env -i setsid sleep 999 & echo $!"])
    orphan = int(parent.wait().stdout)

    def is_running():
        return run(["ps", "-o", "args=", orphan]).stdout == "sleep 999\n"

    process.wait_until(is_running)
    family.kill()
    process.wait_until(lambda: not is_running())


def test_a_guests_clock_keeps_pace_with_ours(any_guest):
    """Each reading lies between two of ours, so a slow machine only widens the bounds."""
    def reading():
        return time.monotonic(), float(any_guest.run("cat /proc/uptime").stdout.split()[0]), time.monotonic()

    first = reading()
    any_guest.run("sleep 1")
    last = reading()
    assert 0.95 * (last[0] - first[2]) <= last[1] - first[1] <= 1.05 * (last[2] - first[0])


def test_guest_runs_its_systemd_and_forgets_a_test(any_guest, incident_libc):
    guest = any_guest
    assert guest.run("systemctl show -P Version").stdout.startswith(str(guest.systemd_version))
    assert guest.run("ls /sys/class/net").stdout == "lo\n"
    assert abs(int(guest.run("date +%s").stdout) - time.time()) < process.PATIENCE
    program = guest.push_program(incident_libc.compile("libc_version", jemalloc=True))
    assert guest.run(program).stdout == f"{incident_libc.version}\n"

    sleeper = guest.spawn("exec sleep 999")
    guest.run("modprobe -a overlay fuse && systemd-run --unit left sleep 999 && systemctl kill dbus")
    guest.run("systemctl daemon-reexec")
    assert sleeper.stop().status == -15

    guest.spawn("yes")
    guest.reset()
    left = guest.run(f"systemctl is-active left; pgrep yes; ls {program}", check=False)
    assert left.stdout == "inactive\n"
