"""`report DIR`, on real evidence."""
import json
import os
import shutil

import pytest

from support import HANGSNOOP, ROOT

EVIDENCE = ROOT / "tests/evidence"
LEAK, CYCLE, HEALTHY = "v1-fork-lock-leak.json", "v1-job-cycle.json", "v1-healthy-poll.json"
WHOLE_HOST = ROOT / "tests/replay/764f8f8/whole-host-watch.json"


@pytest.fixture
def folder(tmp_path):
    """folder(name=sample) is a folder with copies of those samples."""
    made = tmp_path / "evidence"
    made.mkdir()

    def fill(**samples):
        for name, sample in samples.items():
            shutil.copy(EVIDENCE / sample, made / name)
        return made

    return fill


def test_text_is_in_the_order_of_saving(hangsnoop, folder):
    result = hangsnoop("report", folder(a=HEALTHY, b=CYCLE, c=LEAK, d="v1-why-stopped-holder.json"))
    lines = result.stdout.splitlines()
    assert lines[0].startswith("2026-12-26T04:45:49Z  fork-lock-leak        proven     critical  c  pid 182 ")
    assert lines[1:] == [
        "2026-12-26T04:46:02Z  job-cycle             proven     critical  b  sync_b.service is down and "
        "cannot start, as it and sync_a.service wait for each other",
        "2026-12-27T11:36:16Z  -                     -          -         a  no finding",
        "2026-12-29T11:10:33Z  -                     -          -         d  pid 186 (deploy.sh) has waited "
        "14s for pid 184 (backup), which is stopped",
        "2 findings in 4 evidence files. `hangsnoop report FILE` shows one in full."]
    assert (result.status, result.stderr) == (2, "")


def test_records_agree_with_the_replay_of_their_file(hangsnoop, folder):
    row, healthy, summary = hangsnoop("report", "--json", folder(a=CYCLE, b=HEALTHY)).records
    finding, = hangsnoop("report", "--json", row["file"]).findings
    shared = row.keys() - {"type", "file", "complete"}
    assert {"time", "host", "id", "site", "kind", "severity", "summary", "since"} < shared
    assert {name: row[name] for name in shared} == {name: finding[name] for name in shared}
    assert (row["type"], healthy["kind"]) == ("evidence", None)
    assert {"type": "summary", "complete": True, "status": 2, "proven": 1, "scans": 2}.items() \
        <= summary.items()


def test_a_file_of_watch_stands_for_its_own_finding(hangsnoop, folder):
    findings = hangsnoop("report", "--json", WHOLE_HOST).findings
    listed = folder(**{f"hangsnoop-{findings[1]['id']}.json": WHOLE_HOST, "other.json": WHOLE_HOST})
    ids = [row["id"] for row in hangsnoop("report", "--json", listed).select("evidence")]
    assert sorted(ids) == sorted(finding["id"] for finding in [*findings, findings[1]])


def test_an_empty_folder(hangsnoop, folder):
    (folder() / f".hangsnoop-{'0' * 16}.json.Ab12Cd").write_text('{"format":')
    result = hangsnoop("report", folder())
    assert (result.status, result.stdout) == (0, f"{folder()} is empty: no evidence has been saved there.\n")


@pytest.mark.parametrize("sample, status", [(CYCLE, 2), (HEALTHY, 3)])
def test_bad_files_are_named_and_hide_nothing(hangsnoop, folder, sample, status):
    listed = folder(**{"good\x1b[2J\n": sample})
    (listed / "cut").write_bytes((EVIDENCE / CYCLE).read_bytes()[:500])
    (listed / "foreign").write_text("{}")
    (listed / "huge").touch()
    os.truncate(listed / "huge", 1 << 36)
    os.mkfifo(listed / "fifo")
    (listed / "dangling").symlink_to("nowhere")
    (listed / "inner").mkdir()
    result = hangsnoop("report", listed)
    for message in ("cut is cut off", "foreign is not evidence", "huge is too large", "inner is a folder",
                    "fifo is not a regular file", "dangling: No such file"):
        assert f"{listed}/{message}" in result.stderr
    row, summary = result.stdout.splitlines()
    assert "good\\x1b[2J\\x0a" in row and "INCOMPLETE: 6 files could not be read" in summary
    assert result.status == status


def test_a_blind_scan_is_not_health(hangsnoop, folder):
    result = hangsnoop("report", folder(a=ROOT / "tests/replay/194a6d5/unreadable.json"))
    assert result.status == 3 and "a hang could hide" in result.stdout and "INCOMPLETE" in result.stdout


@pytest.mark.unsanitized
def test_a_file_that_exhausts_memory_hides_nothing(run, folder):
    listed = folder(good=CYCLE)
    (listed / "greedy").write_text(json.dumps({"format": "hangsnoop-evidence", "more": [{}] * 900_000}))
    result = run(["prlimit", f"--data={64 << 20}", HANGSNOOP, "report", listed])
    assert "out of memory" in result.stderr and "greedy could not be analysed" in result.stderr
    assert result.status == 2 and "job-cycle" in result.stdout


def test_more_files_than_descriptors_are_all_listed(run, folder):
    listed = folder(oldest=LEAK, many=CYCLE)
    for number in range(60):
        os.link(listed / "many", listed / str(number))
    *rows, summary = run(["prlimit", "--nofile=20", HANGSNOOP, "report", "--json", listed]).records
    assert [row["kind"] for row in rows] == ["fork-lock-leak"] + ["job-cycle"] * 61
    assert (summary["findings"], summary["unreadable"]) == (62, 0)


def test_accept_fail_on_and_redact(hangsnoop, folder, tmp_path):
    listed = folder(a=CYCLE, b="v1-kernel-servers.json")
    first = hangsnoop("report", "--json", listed).records[0]
    (tmp_path / "accept").write_text(first["site"])
    accepting = ["report", "--json", listed, "--accept", tmp_path / "accept"]
    assert hangsnoop(*accepting).status == 1
    result = hangsnoop(*accepting, "--fail-on", "proven", "--redact")
    assert result.status == 0 and first["host"] != "redacted"
    assert (result.records[0]["accepted"], result.records[0]["host"]) == (True, "redacted")


@pytest.mark.parametrize("option", ["--format dot", "--format html", "--why", "--min-age=1s", "--evidence=x",
                                    "--metrics-file=x"])
def test_options_for_one_file_are_refused(hangsnoop, folder, option):
    result = hangsnoop("report", folder(a=CYCLE), *option.split())
    assert (result.status, result.stdout) == (3, "")
    assert f"{option.split('=')[0]} needs one evidence file" in result.stderr


def test_a_failed_write_is_an_error(run, folder):
    with open("/dev/full", "w") as full:
        result = run([HANGSNOOP, "report", folder(a=HEALTHY)], stdout=full)
    assert result.status == 3 and "No space left on device" in result.stderr
