"""Following PID 1's jobs with uprobes and with signals, through tests/tools/trace_jobs."""
import signal
import struct

import pytest

from support import sweep, tool, wait_until

UNITS = {
    "gate.service": "[Service]\nType=oneshot\nExecStart=/bin/sleep infinity\nSuccessExitStatus=TERM\n",
    "behind.service": "[Unit]\nAfter=gate.service\n[Service]\nExecStart=/bin/sleep infinity\n",
    "broken.service": "[Service]\nType=oneshot\nExecStart=/bin/false\n",
    "unloaded.service": "[Service]\nExecStart=/bin/true\n",
    "mark@.target": "[Unit]\nDefaultDependencies=no\n",
    "healer.service": """
        [Service]
        Type=oneshot
        ExecStart=/bin/sh -c 'echo $$$$ >/run/healer; exec systemctl --no-block try-restart broken'
    """,
    "client.service": """
        [Service]
        Environment=SYSTEMCTL_FORCE_BUS=1
        ExecStart=/bin/systemctl start gate
    """,
}

each_way = pytest.mark.parametrize("any_guest, probes", [
    ("bullseye", True), ("bookworm", True), ("trixie", True), ("bookworm", False)], indirect=["any_guest"])


class Trace:
    def __init__(self, guest, probes=True):
        self.guest, self.marks = guest, 0
        program = guest.push_tool(tool("trace_jobs"))
        self.command = guest.spawn(f"exec {program} {'' if probes else '--probes-off'}")
        self.ready = self.command.wait_for("ready")
        self.source = "uprobes" if probes and guest.systemd_version > 250 else "signals"
        self.select, self.wait_for = self.command.select, self.command.wait_for

    def table(self):
        before = len(self.select("table"))
        self.command.send_signal(signal.SIGUSR1)
        return wait_until(lambda: self.select("table")[before:])[0]

    def settle(self):
        """Events come in order, so when a new job's end has come, so has everything before it."""
        def mark_is_seen():
            self.marks += 1
            self.guest.run(f"systemctl start mark@{self.marks}.target")
            return self.select("job-finished", unit=lambda name: name in marks)

        marks = {f"mark@{self.marks + n}.target" for n in range(1, 1000)}
        wait_until(mark_is_seen, interval=0.3)

    def story(self, unit):
        return [(record["type"], record["outcome"]) for record in self.command.records
                if record.get("unit") == unit]

    def expect_listed_jobs(self):
        lines = self.guest.run("systemctl list-jobs --no-legend --full").stdout.splitlines()
        listed = {(int(id), unit, state == "running") for id, unit, _, state in map(str.split, lines)}
        wait_until(lambda: {(job["id"], job["unit"], job["running"]) for job in self.table()["jobs"]}
                   == listed, what="the table to equal ListJobs", interval=0.3)
        return listed

    def private_connections(self):
        """Linux lists the listening socket, and one more for each connection, under the same path."""
        return self.guest.read("/proc/net/unix").count(b" /run/systemd/private\n") - 1

    def stop(self):
        assert self.command.stop().status == 0 and not self.command.stderr, self.command


def start_blocked_jobs(guest):
    guest.run("systemctl start --no-block gate && systemctl start --no-block behind")


@each_way
def test_transitions_and_callers(any_guest, probes):
    guest = any_guest
    guest.units(UNITS)
    guest.run("systemctl start --no-block gate; ! systemctl start broken")
    trace = Trace(guest, probes)
    has_types = trace.source == "uprobes"

    assert trace.ready["source"] == trace.source
    assert [(gap["reason"], gap["blind"]) for gap in trace.ready["gaps"]] == \
        ([] if has_types else [("systemd-probes", False)])
    assert (trace.ready["why_no_probes"] is None) == (guest.systemd_version > 250)
    assert [(job["unit"], job["running"], job["traced"]) for job in trace.ready["jobs"]] == \
        [("gate.service", True, False)]

    first = guest.spawn("exec systemctl start behind")
    queued = trace.wait_for("job-installed", unit="behind.service")
    assert queued["job_type"] == ("start" if has_types else None)
    assert (queued["pid"], queued["program"]) == ((first.pid, "systemctl") if probes else (0, None))
    assert trace.table()["jobs"][1] == {"id": queued["job"], "unit": "behind.service", "running": False,
                                        "traced": True, "caller": queued["pid"]}

    # These two merge into the jobs that are there, the second by way of the bus daemon.
    second = guest.run("exec systemctl start --no-block behind")
    guest.run("systemctl start client")
    if probes:
        trace.wait_for("job-installed", job=queued["job"], pid=second.pid)
        client = int(guest.run("systemctl show -P MainPID client").stdout)
        trace.wait_for("job-installed", job=trace.ready["jobs"][0]["id"], pid=client, program="systemctl",
                       caller_unit="client.service")
    assert len(trace.expect_listed_jobs()) == 2

    guest.run("systemctl kill gate")
    trace.wait_for("job-finished", job=queued["job"], outcome="done")
    trace.settle()
    before = len(trace.story("behind.service"))
    guest.run("systemctl restart behind; systemctl start healer; systemctl try-reload-or-restart broken;"
              "systemctl condrestart unloaded; systemctl stop broken; ! systemctl start broken")
    trace.settle()

    restart = trace.story("behind.service")[before:]
    assert [outcome for type, outcome in restart if type == "unit-state"] == \
        ["deactivating", "inactive", "active"]
    assert [type for type, _ in restart if type in ("job-installed", "job-finished")] == \
        ["job-installed", "job-finished"]
    if has_types:
        job = trace.wait_for("job-installed", unit="behind.service", job_type="restart")["job"]
        assert [run["job_type"] for run in trace.select("job-running", job=job)] == ["restart", "start"]
        assert trace.select("job-finished", job=job, outcome="done")

    assert [step for step in trace.story("broken.service") if step[0] != "job-running"] == [
        ("job-noop", None), ("job-noop", None), ("job-installed", None), ("job-finished", "done"),
        ("job-installed", None), ("unit-state", "activating"), ("unit-state", "failed"),
        ("job-finished", "failed")]
    if probes:
        healed, reloaded = trace.select("job-noop", unit="broken.service")
        assert (healed["job_type"], healed["pid"], healed["program"], healed["caller_unit"]) == \
            ("try-restart", int(guest.read("/run/healer")), "systemctl", "healer.service")
        assert reloaded["job_type"] == "try-reload-or-restart"
        assert trace.story("unloaded.service") == [("job-noop", None)]

    assert trace.expect_listed_jobs() == set()
    wait_until(lambda: trace.private_connections() == (0 if has_types else 1))
    trace.stop()


def storm_units(free, held, padding=""):
    """Targets cost no process. Starting storm.target leaves the held ones waiting for the gate."""
    wanted = "".join(f"Wants={kind}@{padding}{n}.target\n"
                     for kind, count in (("free", free), ("held", held)) for n in range(count))
    member = "[Unit]\nDefaultDependencies=no\nPartOf=storm.target\n"
    return {**UNITS, "storm.target": f"[Unit]\nDefaultDependencies=no\n{wanted}", "free@.target": member,
            "held@.target": f"{member}After=gate.service\n"}


# Logging and signalling are most of what a job costs an emulated PID 1.
QUIETEN = "systemctl log-level warning; systemctl stop dbus.socket dbus.service"


@pytest.mark.one_suite
@pytest.mark.parametrize("any_guest, size", indirect=["any_guest"],
                         argvalues=[("bullseye", 20), ("bookworm", sweep.size(40, 200)), ("trixie", 20)])
def test_storm_with_reloads_reexec_and_no_bus_daemon(any_guest, size):
    guest, held = any_guest, size // 2
    guest.units(storm_units(size - held, held))
    start_blocked_jobs(guest)
    trace = Trace(guest)
    guest.run(QUIETEN)

    for step, verb in enumerate(["start", "stop"] * 5 + ["start"]):
        reload = "systemctl daemon-reload" if step in (2, 7) else ""
        guest.run(f"systemctl {verb} --no-block storm.target; {reload}")
        wait_until(lambda: len(trace.table()["jobs"]) == 2 + held * (verb == "start"), interval=0.1)
    assert len(trace.expect_listed_jobs()) == 2 + held

    guest.run("systemctl daemon-reexec")
    guest.wait_until("systemctl cancel $(systemctl show -P Job behind)")
    trace.settle()
    assert len(trace.expect_listed_jobs()) == 1 + held
    asker = guest.run("exec systemctl start --no-block behind")
    trace.wait_for("job-installed", unit="behind.service", pid=asker.pid)

    assert len({record["job"] for record in trace.select("job-installed")}) >= 10 * size
    assert trace.table()["source"] == trace.source
    assert len(trace.select("manager-reload")) == 3
    assert trace.story("cron.service") == trace.story("gate.service") == []
    assert not trace.select("job-noop") and not trace.select("lost")
    trace.stop()


def test_overflow_is_counted_and_the_table_read_again(guest):
    """Each merge into a job with a long name takes 280 bytes of the ring's megabyte."""
    guest.run(QUIETEN)
    guest.units(storm_units(0, 200, padding="x" * 236))
    trace = Trace(guest)
    start_blocked_jobs(guest)
    trace.settle()
    wait_until(lambda: trace.private_connections() == 0)

    trace.command.send_signal(signal.SIGSTOP)
    guest.run("systemctl start --no-block" + " storm.target" * 20 + "; systemctl stop behind")
    trace.command.send_signal(signal.SIGCONT)

    assert trace.wait_for("lost")["count"] > 0
    assert len(trace.expect_listed_jobs()) == 201
    trace.stop()


def with_wrong_job_id(library):
    """Makes the table say that a job's id is in the field before it."""
    property_entry = struct.pack("<Q", ord("P") | 1 << 12)
    ends = [at for at in range(0, len(library) - 48, 8) if library[at:at + 8] == property_entry
            and library[at + 24:at + 48] == struct.pack("<QQQ", 0, 0, 92)]
    assert ends
    patched = bytearray(library)
    for at in ends:
        patched[at + 40] = 88
    return bytes(patched)


def test_an_upgrade_is_probed_anew_and_wrong_offsets_are_dropped(guest):
    path = "/usr/lib/x86_64-linux-gnu/systemd/libsystemd-core-252.so"
    guest.units(UNITS)
    guest.write(f"{path}.wrong", with_wrong_job_id(guest.read(path)))
    trace = Trace(guest)
    trace.settle()

    guest.run(f"cp {path} {path}.right; mv {path}.wrong {path}; systemctl daemon-reexec")
    trace.settle()
    start_blocked_jobs(guest)
    listed = trace.expect_listed_jobs()
    table = trace.table()
    assert table["source"] == "signals"
    [gap] = table["gaps"]
    assert (gap["reason"], gap["blind"]) == ("systemd-probes", False) and "disagree" in gap["detail"]
    job = trace.wait_for("job-installed", unit="behind.service")["job"]
    assert (job, "behind.service", False) in listed
    installed = [record["job"] for record in trace.select("job-installed")]
    assert installed == sorted(set(installed))

    guest.run(f"mv {path}.right {path}; systemctl daemon-reexec")
    wait_until(lambda: trace.table()["source"] == "uprobes", interval=0.3)
    trace.settle()
    guest.run("systemctl try-restart unloaded")
    trace.wait_for("job-noop", unit="unloaded.service", program="systemctl")
    assert trace.expect_listed_jobs() == listed and trace.table()["gaps"] == []
    trace.stop()


def test_a_wedged_manager_is_a_blind_gap_until_it_answers(guest):
    """PID 1 does nothing else while a generator runs."""
    guest.units(UNITS)
    start_blocked_jobs(guest)
    guest.write("/etc/systemd/system-generators/wedge", "#!/bin/sh\necho $$ >/run/wedge\nexec sleep 999\n")
    guest.spawn("systemctl daemon-reload")
    guest.wait_until("test -s /run/wedge")

    trace = Trace(guest)
    assert trace.ready["source"] == "nothing"
    assert [(gap["reason"], gap["blind"]) for gap in trace.ready["gaps"]] == [("systemd", True)]

    guest.run("kill $(cat /run/wedge)")
    assert len(trace.expect_listed_jobs()) == 2
    trace.settle()
    assert trace.table()["gaps"] == [] and trace.story("cron.service") == []
    trace.stop()
