"""The prover against the kernel: no thread that `check` has proven stuck in a random program may go on.

HANGSNOOP_TEST_SEEDS=0:20000 runs other seeds; with -s, the counts are printed."""
import os
from collections import Counter

import pytest

from support import HANGSNOOP
from support.plan import Plan
from support.trial import Trial, promised_stuck

SEEDS = range(*map(int, os.environ.get("HANGSNOOP_TEST_SEEDS", "0:300").split(":")))
# A victim's pipe has a second writer, which is only suspected to be stuck. The case needs a plain plan.
PLAIN_SEEDS = [18250]
# 1441: a thread polls two sockets, and only one leads to a deadlock.
RARE_SEEDS = [*PLAIN_SEEDS, 1441]
AT_ONCE = 20
MOST_MISSED = {"bpf": 0.4, "proc": 0.5}


def broken_proofs(trial, before, now, only_endless):
    """A victim can be cancelled by another thread of its process, and is not marked as a guess for that."""
    with_victims = not only_endless and not any(step.startswith("cancel") for step in trial.plan.steps)
    return [(trial.plan, sorted(gone), [f"{link['from']['name']} {link['why']}" for link in finding["chain"]])
            for finding in trial.findings
            if finding["certainty"] == "proven" and (finding["ends"] == "never" or not only_endless)
            and (gone := promised_stuck(finding, before.values(), with_victims) - now.keys())]


def note(counts, when, trial, is_hung):
    counts[when, "hung" if is_hung else "healthy",
           min((finding["certainty"] for finding in trial.findings), default="nothing")] += 1


def try_out(trials, check, counts):
    """Returns the false proofs. A hang may form only once the gate is open, so misses take a second check."""
    before = [trial.settle().waiting() for trial in trials]
    for trial in trials:
        trial.start_ticks()
    check(trials)
    for trial in trials:
        trial.open_gate()
    after, broken = [trial.settle().waiting() for trial in trials], []
    for trial, then, now in zip(trials, before, after):
        broken += broken_proofs(trial, then, now, only_endless=False)
        note(counts, "before", trial, now)
    first_findings = [trial.findings for trial in trials]
    check(trials)
    for trial, then, now, findings in zip(trials, before, after, first_findings):
        note(counts, "after", trial, now)
        for feature in filter(trial.plan.has, ("socket", "bystander")):
            note(counts, feature, trial, now)
        if now and not trial.findings:
            stuck = [number for number, thread in enumerate(trial.threads) if thread.tid in now]
            print("missed:", stuck, trial.plan)
        trial.let_timers_kill()
        last = trial.settle().waiting() if trial.plan.fatal else now
        broken += broken_proofs(trial, now, last, only_endless=True)
        trial.findings = findings
        broken += broken_proofs(trial, then, last, only_endless=True)
        trial.close()
    return broken


@pytest.mark.timeout(900 + len(SEEDS) // 5)
@pytest.mark.parametrize("source", ["bpf", "proc"])
def test_no_proof_is_false_and_most_hangs_are_found(program, spawn, run, without_bpf, tmp_path, source):
    def check(trials):
        result = run([*(without_bpf if source == "proc" else [HANGSNOOP]), "check", "--json",
                      "--min-age", "0s", *(word for trial in trials for word in ("--pid", trial.pid))])
        assert result.select("summary"), result
        findings = result.findings
        for trial in trials:
            pids = {thread.pid for thread in trial.threads}
            trial.findings = [finding for finding in findings if pids & set(finding["pids"])]

    puppet, = program("puppet")
    counts, broken, seeds = Counter(), [], sorted({*SEEDS, *RARE_SEEDS})
    for first in range(0, len(seeds), AT_ONCE):
        trials = [Trial(Plan(seed, plain=seed in PLAIN_SEEDS), puppet, spawn, tmp_path)
                  for seed in seeds[first:first + AT_ONCE]]
        broken += try_out(trials, check, counts)
        for path in tmp_path.iterdir():
            path.unlink()

    print(f"\n{source}: {len(broken)} false proofs", *sorted(counts.items()), sep="\n")
    assert not broken, "\n".join(map(str, broken[:10]))
    hung = sum(count for key, count in counts.items() if key[:2] == ("after", "hung"))
    assert len(SEEDS) / 5 < hung < len(SEEDS) * 4 / 5, counts
    assert counts["after", "hung", "nothing"] < hung * MOST_MISSED[source], counts
    assert not counts["after", "healthy", "proven"] + counts["after", "healthy", "suspected"], counts
    assert source == "proc" or counts["before", "hung", "proven"] > hung / 4, counts
    for feature in ("socket", "bystander"):
        found = counts[feature, "hung", "proven"] + counts[feature, "hung", "suspected"]
        assert found > counts[feature, "hung", "nothing"], counts
