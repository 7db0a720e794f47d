"""What earlier builds saved, against what they printed for it. Each folder is named after the build's commit.

record.py made these files, and they are never rewritten: a later hangsnoop must read them as they are."""
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from support.alerting import site_labels
from support.made_up import Reporter

HERE = Path(__file__).parent
RELEASE = HERE / "764f8f8"
SAMPLES = sorted(HERE.glob("*/*.json"))
FORMATS = {".jsonl": "json", ".txt": "text", ".dot": "dot", ".html": "html"}
PRINTED = [path for path in sorted(HERE.glob("*/*")) if path.suffix in FORMATS]
# The release called these findings proven, though a signal handler could end them. By sample, their kind.
LOWERED = {RELEASE / "malloc-in-handler": "self-deadlock", RELEASE / "side-exit-two-timers": "lock-cycle",
           RELEASE / "whole-host-watch": "self-deadlock"}
IDENTITY = ("id", "fingerprint", "kind", "pids", "units", "unit", "since", "since_is_lower_bound")
WORDING = {"summary", "chain", "notes", "fix", "detail", "remedy"}
LABEL = re.compile(r"[A-Z][A-Z ]+ \((?:proven|suspected|risk)\)")


def short_name(path):
    return str(path.relative_to(HERE))


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def identity(record):
    return [record[field] for field in IDENTITY]


def promised(record):
    """What scripts may rely on. Sentences, and the links that only carry one, may be reworded."""
    kept = {field: value for field, value in record.items() if field not in WORDING}
    if "unblock" in record:
        kept["unblock"] = shlex.split(record["unblock"], comments=True)
    if "timeline" in record:
        kept["timeline"] = [{**event, "text": ""} for event in record["timeline"]]
    return kept


def cut_to(now, then):
    """`now` without the fields that were added since `then`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {field: cut_to(value, then[field]) for field, value in now.items() if field in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [cut_to(*pair) for pair in zip(now, then)]
    return now


def chain_fields(record):
    links = record.get("chain", [])
    return {field for link in links for field in link} | \
        {(side, field) for link in links for side in ("from", "to") for field in link[side]}


def assert_kept(now, then):
    assert now.keys() >= then.keys() and chain_fields(now) >= chain_fields(then)
    assert cut_to(promised(now), promised(then)) == promised(then)


@pytest.mark.parametrize("printed", [path for path in PRINTED if path.with_suffix("") not in LOWERED],
                         ids=short_name)
def test_evidence_replays_to_the_same_result(hangsnoop, printed):
    result = hangsnoop("report", "--format", FORMATS[printed.suffix], printed.with_suffix(".json"))
    then = records(printed.with_suffix(".jsonl"))
    assert result.status == then[-1]["status"]
    if printed.suffix == ".jsonl":
        assert len(result.records) == len(then)
        for pair in zip(result.records, then):
            assert_kept(*pair)
        return
    findings = [record for record in then if record["type"] == "finding"]
    assert LABEL.findall(result.stdout) == LABEL.findall(printed.read_text())
    assert len(LABEL.findall(result.stdout)) == len(findings) and "Examined " in result.stdout
    if printed.suffix == ".dot":
        assert "<svg" in subprocess.check_output(["dot", "-Tsvg"], input=result.stdout, text=True)
    else:
        assert all(finding["id"] in result.stdout for finding in findings)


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
            assert_kept(again, finding)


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
    reporter = Reporter(start, state_dir=tmp_path, metrics_file=tmp_path / "metrics",
                        boot_id=saved["boot_id"], wall_offset=saved["wall_offset"])
    reporter.verdict()
    rewritten = json.loads(state.read_text())
    assert state.read_bytes() != (RELEASE / "state").read_bytes()

    def by_id(document):
        return {entry["record"]["id"]: {**entry, "record": {**entry["record"], "time": None, "host": None}}
                for entry in document["open"]}

    assert len({entry["record"]["kind"] for entry in saved["open"]}) == 12
    assert by_id(rewritten).keys() == by_id(saved).keys()
    assert cut_to(by_id(rewritten), by_id(saved)) == by_id(saved)
    # Its findings had no severity and no labels, and must still raise their alerts.
    alerting = site_labels((tmp_path / "metrics").read_text())
    assert {labels["fingerprint"] for labels in alerting} == {
        entry["record"]["fingerprint"] for entry in saved["open"]}
    assert {labels["severity"] for labels in alerting if labels["kind"] == "job-cycle"} == {"critical"}
    reporter.verdict(absence="recovered")
    assert {record["id"] for record in reporter.finish().select("resolved")} == by_id(saved).keys()
    reporter.close()
