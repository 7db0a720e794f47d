"""`why` and `check` on a whole host: hangs under systemd, cron and dpkg, and a healthy look-alike."""
import pytest

from support.answers import first_answer, programs, restless, story, until
from support.hangs import assert_clean
from support.stage import CHECK, python, script

pytestmark = pytest.mark.one_suite

WHY = ("why", *CHECK[1:], "--json")
# Runs a command on a terminal, and types whatever is written to /run/keys.
ON_A_TERMINAL = python("""
    import os, pty, sys
    os.mkfifo("/run/keys")
    os.dup2(os.open("/run/keys", os.O_RDWR), 0)
    pty.spawn(sys.argv[1:])
""")
TRICKLES = python("""
    import os, socket, time
    listener = socket.create_server(("127.0.0.1", 0))
    link = socket.create_connection(listener.getsockname()) if (sends := os.fork()) else listener.accept()[0]
    while link.send(bytes(1 << 20)) if sends else link.recv(512):
        time.sleep(0.2)
""")


def only(guest, kind, is_whole):
    """The host's one finding, once it has all its victims."""
    result = until(lambda: guest.hangsnoop(*CHECK, "--json"),
                   lambda result: any(map(is_whole, result.findings)))
    assert [finding["kind"] for finding in result.findings] == [kind], result
    return result.findings[0]


@pytest.mark.parametrize("any_guest", ["bullseye", "trixie"], indirect=True)
def test_a_service_and_a_job_behind_a_frozen_holder(any_guest):
    guest = any_guest
    guest.run("systemd-run -q -u holder flock /run/app.lock sh -c 'until [ -e /go ]; do sleep 0.2; done'")
    guest.wait_until("! flock -n /run/app.lock true")
    guest.run("""systemctl freeze holder && touch /go
                 systemd-run -q -u app flock /run/app.lock true
                 systemd-run -q -u batch --no-block -p Type=oneshot flock /run/app.lock true""")
    finding = only(guest, "stopped-holder",
                   lambda found: "job" in story(found) and "app.service" in found["units"])
    answer = first_answer(lambda: guest.hangsnoop(*WHY), "stopped", "is frozen")
    assert answer["finding"] == finding["id"] and finding["unit"] == "holder.service"
    assert answer["unblock"].startswith("systemctl thaw holder.service ")
    guest.run(answer["unblock"])
    guest.wait_until("! systemctl list-units --all | grep -e app.service -e batch.service")


@pytest.mark.parametrize("any_guest", ["bullseye", "trixie"], indirect=True)
def test_a_service_that_is_frozen_in_a_vfork_is_only_frozen(any_guest, libc):
    """A shell is in vfork for a moment of each command. The freezer then leaves it in D state."""
    guest = any_guest
    program = guest.push_program(libc("2.31").compile("kernel_wait"))
    guest.run(f"systemd-run -q -u holder flock /run/app.lock {program} vfork")
    guest.wait_until("test $(pgrep -cx kernel_wait) = 2")
    guest.run("systemctl freeze holder")
    assert_clean(guest.hangsnoop("check", "--json", "--min-age", "0s"))
    guest.run("systemd-run -q -u app flock /run/app.lock true")
    finding = only(guest, "stopped-holder", lambda found: "app.service" in found["units"])
    assert finding["unblock"].startswith("systemctl thaw holder.service ")


def test_a_queue_of_scheduled_jobs_behind_a_mute_server_is_one_finding(guest):
    guest.run("systemd-run -q -u mute socat TCP-LISTEN:8099,bind=127.0.0.1,fork,reuseaddr EXEC:'sleep 9999'")
    guest.wait_until("ss -Hltn sport = 8099 | grep .")
    guest.write("/etc/cron.d/sync", "@reboot root flock /run/sync.lock curl -s http://127.0.0.1:8099/\n" * 4)
    guest.run("rm -f /run/crond.reboot; systemctl restart cron")
    guest.wait_until("test $(pgrep -cx flock) = 4")
    waiting = set(map(int, guest.run("pgrep -x flock").stdout.split()))
    finding = only(guest, "peer-stalled", lambda found: waiting <= set(found["pids"]))
    answer = first_answer(lambda: guest.hangsnoop(*WHY), "peer", "unread")
    assert programs(answer)[-4:] == ["flock", "curl", "socat", "sleep"] and answer["finding"] == finding["id"]


def test_a_job_that_polls_for_the_lock_of_a_dpkg_that_asks_a_question(guest):
    guest.write_files({
        "/tmp/asks/DEBIAN/control": "Package: asks\nVersion: 1\nArchitecture: all\n"
                                    "Maintainer: none\nDescription: asks\n",
        "/tmp/asks/DEBIAN/postinst": script("read answer"),
        "/opt/terminal": ON_A_TERMINAL,
        # As apt does, which the guests lack.
        "/opt/upgrade": python("""
            import contextlib, fcntl, time
            while not time.sleep(1):
                with open("/var/lib/dpkg/lock-frontend", "w") as lock, contextlib.suppress(BlockingIOError):
                    fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
        """)})
    guest.run("dpkg-deb -b /tmp/asks /tmp/asks.deb")
    guest.run("systemd-run -q -u admin /opt/terminal dpkg -i /tmp/asks.deb")
    guest.wait_until("pgrep -f 'asks[.]postinst'")
    guest.run("systemd-run -q -u upgrade --no-block -p Type=oneshot /opt/upgrade")
    for targets in (), ("upgrade",):
        answer = first_answer(lambda: guest.hangsnoop(*WHY, "--observe", "4s", *targets),
                              "terminal", "lock-frontend")
        assert answer["state"] == "polling" and programs(answer)[1:] == ["dpkg", "dash"]
    guest.run(answer["unblock"])
    guest.wait_until("! systemctl list-jobs | grep upgrade")


def test_a_job_that_asks_a_question(guest):
    guest.run("systemd-run -q -u asks --no-block -p Type=oneshot -p StandardInput=tty "
              "-p TTYPath=/dev/tty9 sh -c 'read a'")
    finding = only(guest, "unanswered-prompt", lambda found: found["unit"] == "asks.service")
    assert "waits for input on terminal /dev/tty9" in story(finding)


def test_a_host_with_a_login_a_stopped_job_and_idle_and_slow_connections_is_clean(guest):
    guest.write_files({"/opt/terminal": ON_A_TERMINAL, "/opt/trickles": TRICKLES})
    guest.run("systemctl start nginx redis-server ssh rsyslog cron; systemd-run -q -u slow /opt/trickles")
    for port in 80, 6379:
        guest.run(f"systemd-run -q -u idle{port} bash -c 'exec cat </dev/tcp/127.0.0.1/{port}'")
    guest.run("systemd-run -q -u console /opt/terminal login -f root")
    guest.wait_until("pgrep -fx -- -bash")
    guest.run("echo sleep 7777 >/run/keys")
    guest.wait_until("pgrep -fx 'sleep 7777'")
    guest.run(r"printf '\032' >/run/keys")
    guest.wait_until("pgrep -r T -x sleep")
    watch = guest.watch("--min-age", "1s", "--duration", "8s").wait()
    check = guest.hangsnoop(*CHECK, "--json")
    assert (watch.findings, check.findings, check.status) == ([], [], 0), (watch, check)
    idle = "nginx redis-server ssh rsyslog cron dbus systemd-journald idle80 idle6379"
    assert restless(guest.hangsnoop(*WHY, *idle.split())) == []
    host = guest.hangsnoop(*WHY)
    assert host.select("wait", state="stopped") and host.findings == []
    assert all("(sleep) is stopped" in text or "(trickles)" in text for text in restless(host)), host
