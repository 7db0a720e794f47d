"""What earlier builds saved, against what they printed for it. Each folder is named after the build's commit.

record.py made these files, and they are never rewritten: a later hangsnoop must read them as they are."""
import json
import shutil
from pathlib import Path

import pytest

from support.made_up import Reporter

HERE = Path(__file__).parent
RELEASE = HERE / "764f8f8"
SAMPLES = sorted(HERE.glob("*/*.json"))
FORMATS = {".jsonl": "json", ".txt": "text", ".dot": "dot", ".html": "html"}
PRINTED = [path for path in sorted(HERE.glob("*/*")) if path.suffix in FORMATS]
# The release called these findings proven, though a signal handler could end them. By sample, their kind.
LOWERED = {RELEASE / "malloc-in-handler": "self-deadlock", RELEASE / "side-exit-two-timers": "lock-cycle",
           RELEASE / "whole-host-watch": "self-deadlock"}
IDENTITY = ("id", "fingerprint", "kind", "summary", "pids", "units", "unit", "since", "since_is_lower_bound")


def short_name(path):
    return str(path.relative_to(HERE))


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def identity(record):
    return [record[field] for field in IDENTITY]


@pytest.mark.parametrize("printed", [path for path in PRINTED if path.with_suffix("") not in LOWERED],
                         ids=short_name)
def test_evidence_replays_to_the_same_output(hangsnoop, printed):
    result = hangsnoop("report", "--format", FORMATS[printed.suffix], printed.with_suffix(".json"))
    assert result.stdout == printed.read_text()
    assert result.status == records(printed.with_suffix(".jsonl"))[-1]["status"]


@pytest.mark.parametrize("sample", LOWERED, ids=short_name)
def test_a_false_proof_is_lowered_and_keeps_its_identity(hangsnoop, sample):
    now = {finding["id"]: finding for finding in hangsnoop("report", "--json", f"{sample}.json").findings}
    then = [record for record in records(Path(f"{sample}.jsonl")) if record["type"] == "finding"]
    assert len(now) == len(then)
    for finding in then:
        again = now[finding["id"]]
        if finding["kind"] == LOWERED[sample]:
            assert (identity(again), again["certainty"]) == (identity(finding), "suspected")
        else:
            assert again == finding


@pytest.mark.parametrize("sample", SAMPLES, ids=short_name)
def test_evidence_that_is_saved_again_loses_nothing(hangsnoop, sample, tmp_path):
    first = hangsnoop("report", "--json", sample, "--evidence", tmp_path / "again.json")
    second = hangsnoop("report", "--json", tmp_path / "again.json")
    assert first.select("summary") and second.stdout == first.stdout


def test_the_release_has_a_sample_of_each_of_its_waits_and_findings():
    documents = [json.loads(sample.read_text()) for sample in RELEASE.glob("*.json")]
    waits = {thread.get("wait", {}).get("kind", "none") for document in documents
             for process in document.get("processes", []) for thread in process["threads"]}
    assert waits == {"none", "timeout", "idle", "lock", "join", "child", "signal", "read", "write", "poll",
                     "select", "epoll", "events", "flock", "record-lock"}
    printed = [record for path in RELEASE.glob("*.jsonl") for record in records(path)]
    assert len({record["kind"] for record in printed if record["type"] == "finding"}) == 12


def test_the_accept_file_covers_the_same_findings(hangsnoop):
    result = hangsnoop("report", "--json", RELEASE / "whole-host-watch.json", "--accept", RELEASE / "accept")
    assert sorted(finding["fingerprint"] for finding in result.findings if finding["accepted"]) == \
        (RELEASE / "accepted").read_text().split()


def test_the_state_file_opens_whole(start, tmp_path):
    saved = json.loads((RELEASE / "state").read_text())
    state = Path(shutil.copy(RELEASE / "state", tmp_path / "open-findings.json"))
    reporter = Reporter(start, state_dir=tmp_path, boot_id=saved["boot_id"], wall_offset=saved["wall_offset"])
    reporter.verdict()
    rewritten = json.loads(state.read_text())
    assert state.read_bytes() != (RELEASE / "state").read_bytes()

    def by_id(document):
        return {entry["record"]["id"]: {**entry, "record": {**entry["record"], "time": None, "host": None}}
                for entry in document["open"]}

    assert len({entry["record"]["kind"] for entry in saved["open"]}) == 12
    assert by_id(rewritten) == by_id(saved)
    reporter.verdict(absence="recovered")
    assert {record["id"] for record in reporter.finish().select("resolved")} == by_id(saved).keys()
    reporter.close()
