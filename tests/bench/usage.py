"""What a process uses, as a last line of JSON. It runs here and in guests, so it imports nothing of ours.

    usage.py run COMMAND...    its CPU time and peak memory
    usage.py scans PID COUNT   a watcher's CPU time and period for each of its next scans, and its memory
    usage.py window PID SECONDS  the same for one stretch of time, as if that were a single scan
"""
import glob
import json
import os
import re
import sys
import time

POLL = 0.01
LEAST_SCAN = 100e-6  # of CPU in one poll
LEAST_PAUSE = 0.15


def run(*argv):
    _, _, usage = os.wait4(os.posix_spawn(argv[0], argv, os.environ), 0)
    return {"cpu": usage.ru_utime + usage.ru_stime, "memory": usage.ru_maxrss * 1024}


def read(path):
    try:
        with open(path) as file:
            return file.read()
    except FileNotFoundError:
        return ""


def memory(pid):
    """The peak of resident memory, and what the kernel holds for its BPF maps and programs."""
    objects = {}
    for text in map(read, glob.glob(f"/proc/{pid}/fdinfo/*")):
        if found := re.search(r"^memlock:\s*(\d+).*^((?:map|prog)_id:\s*\d+)", text, re.M | re.S):
            # Some kernels leave a ring buffer's pages out.
            ring = re.search(r"^map_type:\s*27$.*^max_entries:\s*(\d+)", text, re.M | re.S)
            objects[found[2]] = max(int(found[1]), int(ring[1]) if ring else 0)
    assert objects, "it has loaded no BPF"
    return int(re.search(r"VmHWM:\s*(\d+)", read(f"/proc/{pid}/status"))[1]) * 1024 + sum(objects.values())


def scans(pid, count):
    """From the start of one burst of work to the next, since a fixed window would cut a long period short."""
    clock = ~int(pid) << 3 | 2  # as clock_getcpuclockid() makes it
    starts, spent, last_busy = [], time.clock_gettime(clock), time.monotonic()
    while len(starts) <= int(count):
        time.sleep(POLL)
        before, spent, now = spent, time.clock_gettime(clock), time.monotonic()
        if spent - before > LEAST_SCAN:
            if now - last_busy > LEAST_PAUSE:
                starts.append((before, now))
            last_busy = now
    return {"scans": [(b[0] - a[0], b[1] - a[1]) for a, b in zip(starts, starts[1:])], "memory": memory(pid)}


def window(pid, seconds):
    clock = ~int(pid) << 3 | 2
    before = time.clock_gettime(clock)
    time.sleep(int(seconds))
    return {"scans": [(time.clock_gettime(clock) - before, int(seconds))], "memory": memory(pid)}


if __name__ == "__main__":
    measure = {"run": run, "scans": scans, "window": window}[sys.argv[1]]
    print(json.dumps({"type": "usage", **measure(*sys.argv[2:])}))
