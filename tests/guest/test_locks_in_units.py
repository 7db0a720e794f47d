"""A start that a lock holds up is one finding, from the waiting jobs down to the lock."""
import pytest

from support.stage import (CHECK, Scene, assert_explains, daemon, python, script, service, stage,
                           wait_until_freed)

READY = python("""
    import os, signal, socket
    socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"READY=1", os.environ["NOTIFY_SOCKET"])
    signal.pause()
""")


def held_up(command, kind, **answer):
    """It hangs only the first time, as such programs do, so a restart is a way out too."""
    return Scene(
        "held",
        {"~a.service": service("Type=notify", "ExecStart=/opt/~a", "TimeoutStartSec=infinity"),
         "/opt/~a": script(f"mkdir /run/~once && exec {command}\nexec /opt/~ready"),
         "/opt/~ready": READY,
         "~b.service": daemon("After=~a.service"), "~c.service": daemon("After=~b.service")},
        "systemctl start --no-block ~a ~b ~c",
        ["~a.service start running", "~b.service start waiting", "~c.service start waiting"],
        kind=kind, certainty="proven", nodes=["job", "thread", "lock"], freed="has ~c ActiveState active",
        **answer)


def assert_is_one_finding(guest, scene):
    stage(guest, scene)
    check = guest.hangsnoop(*CHECK, "--json")
    assert (check.status, len(check.findings)) == (2, 1), check
    finding, = check.findings
    assert_explains(finding, scene)
    assert int(guest.run("systemctl show -P MainPID held_a").stdout) in finding["pids"]
    guest.spawn(finding["unblock"])
    wait_until_freed(guest, scene)


@pytest.mark.parametrize("any_guest", ["bullseye"], indirect=True)
def test_leaked_malloc_lock_in_the_hosts_own_glibc(any_guest, libc):
    private = libc("2.31")
    program = any_guest.push_program(private.compile("force_init_race", jemalloc=True))
    any_guest.run("ln -sf /lib/x86_64-linux-gnu/{ld-linux-x86-64.so.2,lib{c.so.6,pthread.so.0,dl.so.2}} "
                  f"{private.folder}")
    scene = held_up(f"{program} victim", "fork-lock-leak", advice=["malloc_trim(0)"])
    assert_is_one_finding(any_guest, scene)


def test_mutex_cycle(guest, libc):
    program = guest.push_program(libc("2.36").compile("mutex_ring"))
    assert_is_one_finding(guest, held_up(program, "lock-cycle"))
