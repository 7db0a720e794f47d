"""`make soak`: two host-wide watchers, `auto` and `all`, through waves of storms. See docs/performance.md."""
import re
import time
from collections import Counter, namedtuple
from pathlib import Path
from statistics import median

from support import wait_until

MINUTES = 22
WAVE_SECONDS = 45
WARM_UP_WAVES = 2
MOST_GROWTH_KB = 512
MOST_SWING_KB = 768  # a huge page in the heap adds over 1 MB
BETWEEN_TRIMS_SECONDS = 20  # as in user/engine/watch/watcher.c
PROBES_LINGER_SECONDS = 10  # after a libc's last user
TARGETS = 50
UNITS = {
    "storm.target": "[Unit]\nDefaultDependencies=no\n" + "".join(f"Wants=part@{n}.target\n"
                                                                 for n in range(TARGETS)),
    "part@.target": "[Unit]\nDefaultDependencies=no\nPartOf=storm.target\n",
}

Use = namedtuple("Use", "memory_kb descriptors threads probes")


def measure(guest, watcher):
    assert watcher.status is None, watcher
    text = guest.run(f"cat /proc/{watcher.pid}/status; ls -l /proc/{watcher.pid}/fd", check=False).stdout
    memory, threads = (int(re.search(rf"^{name}:\s*(\d+)", text, re.M)[1]) for name in ("RssAnon", "Threads"))
    return Use(memory, text.count(" -> "), threads, text.count("[perf_event]"))


def measure_at_rest(guest, watcher, before):
    """Probes outlive their libc's last user, and a scan holds descriptors for a moment."""
    uses = []

    def is_back():
        uses.append(measure(guest, watcher))
        return before is None or all(now <= then for now, then in zip(uses[-1][1:], before[1:]))

    try:
        wait_until(is_back, interval=2)
    except AssertionError:
        raise AssertionError(f"{watcher.name} began with {before}, and stays at {uses[-1]}") from None
    return uses[-1]


def load_kernel_iterator(guest, watchers, libc):
    """A watcher loads it at the first thread in D state, and keeps it. That is to happen before the mark."""
    sleeper = guest.spawn(f"exec {guest.push_program(libc.compile('healthy_wait'))} vfork")
    for watcher in watchers:
        guest.wait_until(f"test $(grep -l 'link_type:.iter' /proc/{watcher.pid}/fdinfo/* | wc -l) = 2")
    guest.run(f"kill -KILL $(pgrep -P {sleeper.pid}) {sleeper.pid}")


def test_soak(new_guest, incident_libc):
    guest = new_guest("bookworm")
    forker = guest.push_program(incident_libc.compile("fork_loop"))
    ring = guest.push_program(incident_libc.compile("mutex_ring", jemalloc=True))
    script = guest.push(Path(__file__).with_name("storms"), "/usr/local/bin/storms")
    guest.units(UNITS)
    guest.run("systemctl log-level warning")
    watchers = {mode: guest.watch("--probes", mode) for mode in ("auto", "all")}
    load_kernel_iterator(guest, watchers.values(), incident_libc)
    rests, most_probes, turns = {mode: [] for mode in watchers}, Counter(), Counter()

    began = time.monotonic()
    while time.monotonic() < began + 60 * MINUTES:
        storms = guest.spawn(f"exec {script} {WAVE_SECONDS} {incident_libc.path} {forker} {ring}")
        while storms.status is None:
            time.sleep(10)
            most_probes |= {mode: measure(guest, watcher).probes for mode, watcher in watchers.items()}
        assert storms.status == 0, storms
        for name, count in map(str.split, storms.stdout.splitlines()):
            turns[name] += int(count)
        # Removing the probes frees memory, which the next trim then gives back.
        time.sleep(PROBES_LINGER_SECONDS + BETWEEN_TRIMS_SECONDS + 10)
        for mode, watcher in watchers.items():
            rests[mode].append(measure_at_rest(guest, watcher, next(iter(rests[mode]), None)))
            print(f"{time.monotonic() - began:5.0f} s  {mode:4}  {rests[mode][-1]}", flush=True)
            assert not watcher.findings, watcher

    print(f"rounds of each storm: {dict(turns)}; most probes: {dict(most_probes)}")
    for mode, watcher in watchers.items():
        print(mode, "gaps:", dict(Counter(gap["detail"] for gap in watcher.select("coverage"))))
    hung = guest.spawn(f"exec {ring}")
    for mode, watcher in watchers.items():
        watcher.wait_for("finding", kind="lock-cycle", certainty="proven", pids=[hung.pid])
        assert watcher.stop().status == 0 and not watcher.stderr, watcher
        assert len({found["id"] for found in watcher.findings}) == 1, watcher
        # Under emulation, PID 1 in mid-storm really answers late or not at all.
        blind = {gap["reason"] for gap in watcher.select("coverage", blind=True)}
        assert blind <= {"systemd", "timeout"}, watcher
        assert most_probes[mode] > rests[mode][0].probes, f"{mode} never probed a container"
    for mode, uses in rests.items():
        memory = [use.memory_kb for use in uses[WARM_UP_WAVES:]]
        third = len(memory) // 3
        assert median(memory[-third:]) <= median(memory[:third]) + MOST_GROWTH_KB, (mode, memory)
        assert max(memory) <= median(memory) + MOST_SWING_KB, (mode, memory)
