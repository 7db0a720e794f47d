"""hangsnoop.service, from the tarball: its sandbox hides nothing, and nothing waits for it."""
import re

import pytest

from support.hangs import AS_NOBODY
from support.job_cycles import ORDERINGS, incident_b, socket_activation
from support.service import FAR_REACHING, Journal, install_tarball, show
from support.stage import assert_explains, chain_nodes, python, script, seconds, stage, traced

pytestmark = pytest.mark.one_suite

USER_CYCLE, = [scene for scene in ORDERINGS if scene.name == "user"]
SOCKET_CYCLE = socket_activation("socket", "/run/~socket", python("""
    import socket
    client = socket.socket(socket.AF_UNIX)
    client.connect("/run/~socket")
    client.recv(1)
"""))
BOTH_SEND = python("""
    import fcntl, os, socket, struct
    SIOCSIFFLAGS, IFF_UP = 0x8914, 1
    fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    server = socket.create_server(("127.0.0.1", 0))
    end = socket.create_connection(server.getsockname()) if os.fork() else server.accept()[0]
    server.close()
    while True:
        end.sendall(bytes(1 << 20))
""")
TEXTFILE = "/var/lib/prometheus/node-exporter/hangsnoop.prom"


# The package's test runs the same unit on bookworm.
@pytest.mark.parametrize("any_guest", ["bullseye", "trixie"], indirect=True)
def test_the_sandbox_hides_nothing(any_guest, libc):
    guest, scenes = any_guest, [incident_b("sync"), SOCKET_CYCLE, USER_CYCLE, *FAR_REACHING]
    install_tarball(guest, f"--min-age 1s --metrics-file {TEXTFILE}")
    guest.run(f"mkdir -p $(dirname {TEXTFILE}); systemctl start hangsnoop")
    journal = Journal(guest)

    race = guest.push_program(libc("2.31").compile("force_init_race", jemalloc=True))
    ring = guest.push_program(libc("2.36").compile("mutex_ring"))
    leaker = guest.spawn(f"exec {' '.join(AS_NOBODY)} {race} victim")
    guest.spawn("exec unshare --pid --fork --mount --net sh -c '"
                f"mount -t tmpfs none /mnt; install -m 700 -o nobody {ring} /mnt/private; "
                f"exec {' '.join(AS_NOBODY)} /mnt/private 2'")
    guest.write("/root/both_send.py", BOTH_SEND)
    senders = guest.spawn("exec unshare --net python3 /root/both_send.py")
    stage(guest, *scenes)

    leak = journal.wait_for("finding", kind="fork-lock-leak", certainty="proven", pids=[leaker.pid])
    assert "malloc_trim(0)" in leak["fix"]
    contained = journal.wait_for("finding", lambda record: senders.pid not in record["pids"],
                                 kind="lock-cycle", certainty="proven")
    threads = [node for node in chain_nodes(contained) if node["type"] == "thread"]
    assert {(node["exe"], node["ns_pid"], node["stack_complete"]) for node in threads} == {
        ("/mnt/private", 1, True)}
    private = journal.wait_for("finding", lambda record: senders.pid in record["pids"], kind="lock-cycle")
    assert "socket" in {node["type"] for node in chain_nodes(private)}
    found = [journal.wait_for("finding", scene.owns, kind=scene.kind) for scene in scenes]
    for finding, scene in zip(found, scenes):
        assert_explains(finding, scene)
    expected_gaps = {"systemd-probes"} if guest.systemd_version < 251 else set()
    assert expected_gaps or traced(found[0], program="systemctl", caller_unit="sync_a.service"), found[0]
    assert {gap["reason"] for gap in journal.select("coverage")} == expected_gaps, journal

    guest.wait_until(f"{' '.join(AS_NOBODY)} grep 'job-cycle.*proven' {TEXTFILE} && "
                     f"test -s /var/lib/hangsnoop/evidence/hangsnoop-{leak['id']}.json")
    assert show(guest, "NRestarts") == "0"
    assert not guest.run("ss -Hlntup | grep hangsnoop", check=False).stdout
    status = guest.read(f"/proc/{show(guest, 'MainPID')}/status").decode()
    assert int(re.search(r"CapEff:\t(\w+)", status)[1], 16).bit_count() == 3 and "Seccomp:\t2" in status


def test_boot_does_not_wait_for_it_nor_it_for_boot(guest):
    guest.run("/opt/hangsnoop/install && systemctl enable --no-reload hangsnoop")
    guest.units({
        "hangsnoop.service.d/stuck.conf": "[Service]\nExecStartPre=sh -c 'test -e /run/go || sleep 1d'\n",
        "early.service": "[Unit]\nDefaultDependencies=no\nBefore=sysinit.target local-fs.target\n"
                         "[Service]\nType=oneshot\nExecStart=sleep 1d\n"})
    guest.run("systemctl start multi-user.target")
    assert show(guest, "SubState") == "start-pre"
    assert (show(guest, "Before"), show(guest, "Conflicts")) == ("", "")

    guest.run("systemctl stop hangsnoop; touch /run/go; systemctl start --no-block early sysinit.target")
    guest.run("systemctl start hangsnoop")
    assert re.search("sysinit.target +start +waiting", guest.run("systemctl list-jobs").stdout)
    after = {name for name in show(guest, "After").split() if not name.endswith(".mount")}
    assert after <= {"system.slice", "systemd-journald.socket", "systemd-remount-fs.service"}


@pytest.mark.thorough
def test_a_manager_that_stays_silent_is_logged_but_not_at_once(guest):
    install_tarball(guest, f"--metrics-file {TEXTFILE}")
    guest.run(f"mkdir -p $(dirname {TEXTFILE}); systemctl start hangsnoop")
    journal = Journal(guest)
    guest.write("/run/systemd/system-generators/slow", script("exec sleep 1d"))
    guest.spawn("systemctl daemon-reexec")
    guest.wait_until(f"grep '^hangsnoop_blind_gaps.* [1-9]' {TEXTFILE}")
    blind_since = float(guest.run("date +%s").stdout)
    gap = journal.wait_for("coverage", reason="systemd", blind=True)
    assert seconds(gap["time"]) - blind_since > 15
