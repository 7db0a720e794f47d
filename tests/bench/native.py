"""The rows that are measured on this machine. Each function gives lines of the table."""
import os
import re
import shutil
import time
from statistics import median

from support import HANGSNOOP, wait_until
from support.hangs import settle

from .stage import HERE, PYTHON, USAGE, family, started, steps, timed
from .table import duration, footprint_rows, growth_rows, interleave, quartiles, ratios, row, times

SAMPLE_MS = 400
WATCH = [HANGSNOOP, "watch", "--json"]
GDB = ["gdb", "-nx", "-q", "-batch", "-iex", "set debuginfod enabled off", "-ex", "thread apply all bt", "-p"]


def untraced(load):
    return steps(timed(load)[1])[0]


def watched(load, probes):
    output = timed([*WATCH, "--probes", probes, "--", *load])[1]
    assert ("uprobes on" in output) == (probes == "all"), output
    assert '"finding"' not in output and re.search(r'"complete": ?true', output), output
    return steps(output)[0]


def under_bpftrace(stage, load):
    output = timed(stage.bpftrace(load))[1]
    assert re.search(r"@flag_at_lock\[\d+\]: ", output) and "leak in" not in output, output
    return steps(output)[0]


def slowdown(measure, samples, **target):
    return row(measure, ratios(samples["traced"], samples["untraced"]), times, **target,
               beside=f"untraced, {duration(median(samples['untraced']))} a step")


def fork_loads(stage):
    for name, kind in ("Threaded fork loop", "fork"), ("fork+exec", "exec"):
        yield name, [stage.old.compile(HERE / "load.c"), SAMPLE_MS, kind]


def at_risk(stage, traced):
    """A process whose ptmalloc is uninitialised among threads is the one case that `auto` probes."""
    gate = stage.folder / "gate"
    gate.unlink(missing_ok=True)
    with family() as start:
        load = start([stage.old.compile(HERE / "load.c", jemalloc=True), SAMPLE_MS, "fork"],
                     env={"GATE": str(gate)})
        load.wait_for_text("started")
        if traced:
            start([*WATCH, "--probes", "auto", "--pid", load.pid]).wait_for_text("uprobes on")
        gate.touch()
        return steps(load.wait().stdout)[0]


def auto(stage):
    for name, load in fork_loads(stage):
        yield slowdown(f"{name}, `auto`",
                       interleave(60, untraced=lambda: untraced(load), traced=lambda: watched(load, "auto")),
                       at_most=(1.03, "at most 1.03x"))
    yield slowdown("Threaded fork loop that can still race, `auto`",
                   interleave(7, untraced=lambda: at_risk(stage, False), traced=lambda: at_risk(stage, True)))


def all_probes(stage):
    for name, load in fork_loads(stage):
        samples = interleave(21, untraced=lambda: untraced(load), ours=lambda: watched(load, "all"),
                             peer=lambda: under_bpftrace(stage, load))
        ours, peer = (times(median(ratios(samples[arm], samples["untraced"]))) for arm in ("ours", "peer"))
        yield row(f"{name}, `all`, against bpftrace", ratios(samples["ours"], samples["peer"]), times,
                  beside=f"against untraced {ours}, bpftrace {peer}", at_most=(1, "at most 1x"))


def hot_paths(stage):
    for kind in "malloc", "mutex":
        load = [stage.new.compile(HERE / "load.c"), SAMPLE_MS, kind]
        samples = interleave(15, untraced=lambda: untraced(load), traced=lambda: watched(load, "all"))
        low, _ = quartiles(ratios(samples["traced"], samples["untraced"]))
        yield slowdown(f"{kind}-heavy program, `all`", samples, met=low < 1.005, target="1.00x within noise")


def sooner(measure, samples, peer, target):
    return row(f"{measure}, sooner than {peer}", ratios(samples[peer], samples["ours"]), times,
               beside=f"{duration(median(samples['ours']))}, {peer} {duration(median(samples[peer]))}",
               at_least=(target, f"at least {target}x"))


def ready(stage):
    load = [stage.old.compile(HERE / "load.c"), 1, "fork"]

    def until(text, argv, proof):
        seconds, output = timed(argv, until=text)
        assert proof in output, output
        return seconds

    # bpftrace says nothing once it has attached, but it then starts its command.
    peer = stage.bpftrace(load)
    samples = interleave(45, ours=lambda: until('"ready"', [*WATCH, "--", *load], "uprobes on"),
                         bpftrace=lambda: until("started", peer, "@flag_at_lock["))
    yield sooner("Start to `ready`", samples, "bpftrace", 10)


def verdict(pid, kind):
    seconds, output = timed([HANGSNOOP, "check", "--pid", pid])
    assert "(proven)" in output and kind in output, output
    return seconds


def stacks(argv, function, count):
    seconds, output = timed(argv, env={"PATH": os.environ["PATH"]})
    assert len(re.findall(rf"^#\d+ .*\b{function}\b", output, re.M)) == count, output[-4000:]
    return seconds


def check(stage):
    with started(stage.racer("victim")) as hung:
        settle(hung.pid, "futex*3")
        samples = interleave(9, ours=lambda: verdict(hung.pid, "fork-lock-leak"),
                             gdb=lambda: stacks([*GDB, hung.pid], "late_thread", 1))
    yield sooner("`check --pid`, leaked fork lock", samples, "gdb", 1)
    with started([stage.new.compile("mutex_ring"), 2, 1000], "locked") as hung:
        peers = {name: lambda argv=argv: stacks([*argv, hung.pid], "wait_for_work", 1000)
                 for name, argv in (("gdb", GDB), ("eu-stack", ["eu-stack", "-p"]))}
        samples = interleave(9, ours=lambda: verdict(hung.pid, "lock-cycle"), **peers)
    for peer in "gdb", "eu-stack":
        yield sooner("`check --pid`, mutex cycle among 1,000 threads", samples, peer, 10)


def idle_threads(libc, count):
    """Its gate never opens, so it stays healthy."""
    return ["env", "GATE=/nonexistent", libc.compile("mutex_ring"), 2, count]


def quiet(stage):
    for threads, scans in (1000, 11), (10000, 5):
        with family() as start:
            pool = start(idle_threads(stage.new, threads))
            wait_until(lambda: len(os.listdir(f"/proc/{pool.pid}/task")) > threads)
            watcher = start([*WATCH, "--pid", pool.pid])
            watcher.wait_for("ready")
            time.sleep(3)
            usage = start([*PYTHON, USAGE, "scans", watcher.pid, scans]).wait().wait_for("usage")
            examined = watcher.stop().wait_for("summary", complete=True, findings=0)["examined"]
            assert examined["threads"] == threads + 1, watcher
        yield from footprint_rows(f"`watch --pid`, {threads:,} idle threads", usage)


def usage_of(start, *arguments):
    result = start([*PYTHON, USAGE, "run", HANGSNOOP, *arguments, "--json"]).wait()
    assert result.select("summary", complete=True), result
    return result, result.wait_for("usage")


def come_to_rest(hung):
    hung.wait_for_text("locked")
    time.sleep(0.5)


def with_threads(stage, start, count):
    hung = start([stage.new.compile("mutex_ring"), 2, 0, count])
    come_to_rest(hung)
    result, usage = usage_of(start, "check", "--pid", hung.pid)
    assert len(result.findings) == 1, result
    return usage


def with_processes(stage, start, count):
    hung = start([stage.new.compile(HERE / "crowd.c"), count])
    come_to_rest(hung)
    result, usage = usage_of(start, "check", "--min-age", "0s", "--pid", hung.pid)
    assert len({pid for finding in result.findings for pid in finding["pids"]}) >= count, result
    return usage


def with_workers(stage, start, count):
    pool = start([stage.new.compile("crowd"), "pool", count])
    settle(pool.pid, f"pause read*{count}")
    result, usage = usage_of(start, "check", "--min-age", "0s", "--pid", pool.pid)
    assert not result.findings, result
    return usage


def with_libcs(stage, start, count):
    scope = []
    for number in range(count):
        copy = stage.folder / f"copy{number}/libc.so.6"
        if not copy.exists():
            copy.parent.mkdir()
            shutil.copy(stage.new.path, copy)
        hung = start([stage.new.compile("mutex_ring")], env={"LD_PRELOAD": str(copy)})
        hung.wait_for_text("locked")
        scope += ["--pid", hung.pid]
    result, usage = usage_of(start, "check", *scope)
    assert len(result.findings) == count, result
    return usage


def growth(stage):
    def sample(arrange, count):
        with family() as start:
            return arrange(stage, start, count)

    for what, arrange, count in (("blocked threads", with_threads, 1000),
                                 ("hung processes", with_processes, 200),
                                 ("idle workers that share pipes", with_workers, 77),
                                 ("libc files", with_libcs, 10)):
        yield from growth_rows(f"`check`, {count:,} to {10 * count:,} {what}",
                               interleave(3, small=lambda: sample(arrange, count),
                                          large=lambda: sample(arrange, 10 * count)))
