"""The queues and maps between the libc probes and the analysis, when they are full."""
import signal

import pytest

LEAK = "fork-lock-leak"
RING_RECORDS = 640
MAP_ENTRIES = 4096
FORKS = 1000
EVENTS_OF_A_FORK = 3


@pytest.fixture
def gated(target, program, incident_libc):
    return lambda line, waits: target(program(line, incident_libc), waits, gated=True)


def told_lost(watcher):
    lost = sum(gap["count"] for gap in watcher.select("coverage", reason="events-lost", blind=False))
    assert watcher.records[-1]["events_lost"] == lost, watcher
    return lost


@pytest.mark.parametrize("queue", ["ring", "inbox"])
def test_a_full_queue_is_counted_and_hides_no_leak(gated, watch, start, program, queue):
    """The ring fills while the watcher is stopped, and the inbox while only its scanning thread is."""
    flood = gated(f"fork_threads {FORKS}", "sleep")
    racer = gated("force_init_race no-victim", "sleep futex")
    watcher = watch("--events", "--pid", flood.pid, "--pid", racer.pid)
    if queue == "ring":
        watcher.send_signal(signal.SIGSTOP)
    else:
        holder = start(program(f"hold_main_thread {watcher.pid}"))
        holder.wait_for_text("held")
    flood.open_gate().command.wait_for_text("forked")
    racer.open_gate().settle("pause")
    if queue == "ring":
        watcher.send_signal(signal.SIGCONT)
    else:
        holder.stop()

    finding = watcher.wait_for("finding", kind=LEAK, certainty="proven")
    assert (finding["pids"], finding["timeline"]) == ([racer.pid], [])
    assert {found["id"] for found in watcher.stop().findings} == {finding["id"]}
    told = len(watcher.select("event"))
    assert (told > RING_RECORDS) == (queue == "inbox")
    # The racer initialises twice, and forks once.
    assert told + told_lost(watcher) == 2 + (FORKS + 1) * EVENTS_OF_A_FORK


def test_a_full_map_of_threads_costs_no_event_of_a_leak(gated, watch):
    """The map holds each thread's latest fork, and makes room by dropping the oldest."""
    flood = gated(f"fork_threads {MAP_ENTRIES + 100}", "sleep")
    racer = gated("force_init_race no-victim", "sleep futex")
    watcher = watch("--pid", flood.pid, "--pid", racer.pid)
    flood.open_gate().command.wait_for_text("forked")
    racer.open_gate().settle("pause")

    finding = watcher.wait_for("finding", kind=LEAK, certainty="proven")
    assert {("fork-lock", False), ("fork-unlock", True)} <= {(event["event"], event["skipped"])
                                                             for event in finding["timeline"]}
    assert {tuple(found["pids"]) for found in watcher.stop().findings} == {(racer.pid,)}
    assert told_lost(watcher) == 0
