"""How soon `why` answers."""
from support import HANGSNOOP
from support.hangs import settle

from .native import GDB, sooner, stacks
from .stage import started, timed
from .table import duration, interleave, row


def answer(pid, saying, *options):
    seconds, output = timed([HANGSNOOP, "why", pid, *options])
    assert saying in output.splitlines()[0], output
    return seconds


def why(stage):
    with started([stage.new.compile("lock_queue"), 1000], "queued") as hung:
        settle(hung.pid, "pause futex*1000")
        peers = {name: lambda argv=argv: stacks([*argv, hung.pid], "queue_up", 1000)
                 for name, argv in (("gdb", GDB), ("eu-stack", ["eu-stack", "-p"]))}
        samples = interleave(9, ours=lambda: answer(hung.pid, "holds mutex"), **peers,
                             unobserved=lambda: answer(hung.pid, "holds mutex", "--observe", "0"))
    for peer in "gdb", "eu-stack":
        yield sooner("`why`, 1,000 threads queued on a mutex", samples, peer, 10)
    extra = [max(a - b, 0) for a, b in zip(samples["ours"], samples["unobserved"])]
    yield row("The same: time that `--observe 0` saves", extra, duration, at_most=(0.01, "none"))
