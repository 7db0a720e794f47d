"""The rows for waits inside the kernel. Each function gives lines of the table."""
from datetime import datetime

from support import Guest
from support.guest import HANGSNOOP
from support.kernel_scenes import FROZEN, install, named, script, stage as stage_scenes

from .guests import counting_guest, usage_in
from .table import duration, row

MIN_AGE = 5


def start_crowd(guest, stage):
    install(guest, lambda _: stage.new)
    guest.run(script("crowd", FROZEN))
    guest.spawn("exec kernel_wait crowd /mnt/crowd/new").wait_for_text("ready")
    guest.run("sleep 2")


def victims(stage):
    def check(guest):
        result = usage_in(guest, "run", HANGSNOOP, "check", "--json", "--min-age", "1s")
        assert [len(finding["pids"]) for finding in result.findings] == [1001], result
        return result.wait_for("usage")["cpu"]

    with counting_guest() as guest:
        start_crowd(guest, stage)
        costs = [check(guest) for _ in range(5)]
    yield row("`check` on 1,000 victims of a frozen mount (instructions)", costs, duration,
              at_most=(1, "under 1 s"))


def stall(stage):
    def instant(text):
        return datetime.fromisoformat(text).timestamp()

    scenes = list(map(named, "frozen suspended silent throttled stopped deaf gone file-lock".split()))
    with Guest() as guest:
        install(guest, lambda _: stage.new)
        watcher = guest.watch("--min-age", f"{MIN_AGE}s")
        findings = [watcher.wait_for("finding", pids=lambda pids, pid=victim.pid: pid in pids)
                    for victim in stage_scenes(guest, scenes).values()]
    delays = [instant(finding["time"]) - instant(finding["since"]) - MIN_AGE for finding in findings]
    yield row("`watch` tells a stall in the kernel, after `--min-age` (guest)", delays, duration,
              met=max(delays) <= 2, beside=f"slowest {duration(max(delays))}", target="within 2 s")
