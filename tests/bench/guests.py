"""The rows that need a whole host, systemd or kernel headers. Each function gives lines of the table."""
import contextlib
import time
from statistics import median

from support import Guest, wait_until
from support.guest import HANGSNOOP
from support.machine import COUNTING

from .native import idle_threads
from .stage import HERE, PYTHON, USAGE, steps, words
from .table import duration, footprint_rows, growth_rows, interleave, ratios, row, times

UNITS_PER_SAMPLE, UNIT_PAIRS = 200, 5
BCC_PACKAGES = ["bpfcc-tools", "linux-headers-cloud-amd64"]
TRANSIENT_UNITS = f"""
read -r began idle_before </proc/uptime
for i in $(seq {UNITS_PER_SAMPLE}); do systemd-run -q -p Type=oneshot true || exit; done
sleep 1
read -r ended idle_after </proc/uptime
echo $began $idle_before $ended $idle_after
"""
JOB_CYCLE = {
    "caller.service": "[Service]\nType=oneshot\nExecStart=systemctl start callee\n",
    "callee.service": "[Unit]\nAfter=caller.service\n[Service]\nExecStart=true\n",
    "behind@.service": "[Unit]\nAfter=caller.service\nDefaultDependencies=no\n[Service]\nExecStart=true\n",
}


@contextlib.contextmanager
def counting_guest():
    """Its clock counts instructions, so its figures do not depend on what else this machine does."""
    with Guest(memory=2048, hardware=COUNTING) as guest:
        guest.push(USAGE, "/usage.py")
        yield guest


def usage_in(guest, *arguments):
    return guest.run(words([*PYTHON, "/usage.py", *arguments]), timeout=600)


def leak(stage):
    racer = stage.racer("no-victim")
    with Guest() as guest:
        guest.push_program(racer[0])
        watcher, delays = guest.watch(), []
        for turn in range(7):
            time.sleep(1 + turn / 7)  # so that leaks fall all over the tick
            began = time.monotonic()
            pid = guest.spawn(words(["exec", *racer])).pid
            watcher.wait_for("finding", kind="fork-lock-leak", certainty="proven", pids=[pid])
            delays.append(time.monotonic() - began)
    yield row("Leak with no victim is told, `auto` (guest)", delays, duration, met=max(delays) <= 3,
              beside=f"slowest {duration(max(delays))}", target="within 3 s")


def bcc(stage):
    def sample(name, kind):
        done = len(steps(loads[name].stdout))
        guest.run(f"echo {kind} >/run/{name}")
        return wait_until(lambda: steps(loads[name].stdout)[done:], what=loads[name])[0]

    # On two emulated CPUs, the load crashes under bcc's probes.
    with Guest(packages=BCC_PACKAGES, memory=2048, hardware=("-smp", "1")) as guest:
        program = guest.push_program(stage.new.compile(HERE / "load.c"))
        guest.run("mkfifo /run/untraced /run/traced")
        loads = {name: guest.spawn(f"exec {program} 300 <>/run/{name}") for name in ("untraced", "traced")}
        pid = loads["traced"].pid
        peer = guest.spawn(f"PYTHONUNBUFFERED=1 exec deadlock-bpfcc --binary {stage.new.path} {pid}")
        peer.wait_for_text("Tracing", timeout=600)
        for kind in "malloc", "mutex":
            samples = interleave(5, **{name: lambda name=name: sample(name, kind) for name in loads})
            yield row(f"{kind}-heavy program, bcc's `deadlock` (guest)",
                      ratios(samples["traced"], samples["untraced"]), times)
        assert guest.run(f"ls -l /proc/{peer.pid}/fd").stdout.count("[perf_event]") >= 2, peer


def units(_):
    def busy_time():
        uptimes = guest.run(TRANSIENT_UNITS, timeout=600).stdout.split()
        began, idle_before, ended, idle_after = map(float, uptimes)
        return (ended - began) - (idle_after - idle_before)

    def watched():
        watcher = guest.watch()
        assert "uprobes on systemd" in watcher.stdout, watcher
        guest.run("systemd-run -q -p Type=oneshot true; sleep 2")
        spent = busy_time()
        assert watcher.stop().select("summary", complete=True, events_lost=0, findings=0), watcher
        return spent

    with counting_guest() as guest:
        samples = interleave(UNIT_PAIRS, untraced=busy_time, traced=watched)
    yield row(f"{UNITS_PER_SAMPLE * UNIT_PAIRS:,} transient units (instructions)",
              ratios(samples["traced"], samples["untraced"]), times, at_most=(1.03, "at most 1.03x"),
              beside=f"untraced, {median(samples['untraced']) * 1000 / UNITS_PER_SAMPLE:.0f} million a unit")


def host(stage):
    with counting_guest() as guest:
        guest.push_program(stage.new.compile("mutex_ring"))
        for threads, scans in (1000, 7), (10000, 3):
            pool = guest.spawn(words(["exec", *idle_threads(stage.new, threads)]))
            guest.wait_until(f"grep -q 'Threads:.{threads + 1}$' /proc/{pool.pid}/status")
            watcher = guest.watch()
            guest.run("sleep 4")
            usage = usage_in(guest, "scans", watcher.pid, scans).wait_for("usage")
            assert watcher.stop().select("summary", complete=True) and not watcher.findings, watcher
            pool.stop()
            yield from footprint_rows(f"`watch` on a host, {threads:,} idle threads (instructions)", usage)


def jobs(_):
    def sample(count):
        guest.run(f"systemctl start --no-block behind{count}.target")
        result = usage_in(guest, "run", HANGSNOOP, "check", "--json", "--timeout", "5m")
        assert [len(finding["units"]) > count for finding in result.findings] == [True], result
        return [result.wait_for("usage")]

    with counting_guest() as guest:
        wants = {count: words(f"behind@{number}.service" for number in range(count)) for count in (100, 1000)}
        guest.units(JOB_CYCLE | {f"behind{n}.target": f"[Unit]\nWants={wants[n]}\n" for n in wants})
        guest.run("systemctl start --no-block caller")
        guest.wait_until("systemctl list-jobs | grep -q callee")
        usages = {"small": sample(100), "large": sample(1000)}
    yield from growth_rows("`check`, 100 to 1,000 stuck jobs (instructions)", usages)
