"""What a core file costs to explain."""
import json
import sys
from statistics import median

from support import HANGSNOOP
from support.cores import by_kernel
from support.hangs import settle

from .native import GDB, HERE, sooner, stacks
from .stage import started, timed
from .table import duration, interleave, megabytes, ratios, row, times


def dump(program, arguments, waits):
    with started([program, *arguments], cwd=program.parent) as hung:
        settle(hung.pid, waits)
        return by_kernel(hung.pid, program.parent)


def explain(core):
    seconds, output = timed([HANGSNOOP, "why", "--core", core])
    assert "probably a deadlock" in output.splitlines()[0], output
    return seconds


def usage(core):
    output = timed([sys.executable, HERE / "usage.py", "run", HANGSNOOP, "why", "--core", core])[1]
    assert "probably a deadlock" in output, output
    return json.loads(output.splitlines()[-1])


def cores(stage):
    ring = stage.new.compile("mutex_ring")
    crowded = dump(ring, [2, 1000], "futex*1003")
    samples = interleave(9, ours=lambda: explain(crowded),
                         gdb=lambda: stacks([*GDB[:-1], ring, crowded], "take_two", 2))
    yield sooner("`why --core`, a deadlock among 1,000 threads", samples, "gdb", 1)
    small, large = (dump(stage.new.compile("crash_handler"), ["none", size], "futex*2") for size in (0, 20))
    usages = interleave(9, small=lambda: usage(small), large=lambda: usage(large))
    for field, name, show in ("cpu", "CPU time", duration), ("memory", "memory", megabytes):
        less, more = ([sample[field] for sample in usages[size]] for size in ("small", "large"))
        yield row(f"`why --core` with 20 GB more in the core: {name}", ratios(more, less), times,
                  beside=f"{show(median(less))}, then {show(median(more))}", at_most=(1.2, "at most 1.2x"))
