"""The accept file, the evidence folder, and outputs that fail."""
import fcntl
import json
import os
import threading
from pathlib import Path

import pytest

from support.made_up import BLIND, digest, job_cycle, lock_leak, samples, with_mount

FINGERPRINT = job_cycle()["fingerprint"]
PROVEN_CYCLES = 'hangsnoop_findings{kind="job-cycle",certainty="proven"}'


@pytest.mark.parametrize("expiry, gaps, status",
                         [("", [], 0), ("2999-01-01", [BLIND], 3), ("2001-01-01", [], 2)])
def test_accepted_findings_print_but_set_no_status(check, tmp_path, expiry, gaps, status):
    (tmp_path / "accept").write_text(f"{FINGERPRINT} {expiry} known\n")
    result = check(job_cycle(), gaps=gaps, accept_file=tmp_path / "accept")
    assert (result.status, result.findings[0]["accepted"]) == (status, status != 2)


@pytest.mark.parametrize("content, message", [("# ours\n\nnginx\n", 'accept:3: "nginx" is not a fingerprint'),
                                              ("#" * (2**20 + 1), "at most 1 MiB"), (None, "No such file")],
                         ids=["line", "size", "missing"])
def test_a_bad_accept_file_is_fatal_at_start(reporter, tmp_path, content, message):
    if content:
        (tmp_path / "accept").write_text(content)
    result = reporter(accept_file=tmp_path / "accept").out.wait()
    assert result.status == 3 and message in result.stderr


def test_reload(reporter, tmp_path):
    accept, metrics = tmp_path / "accept", tmp_path / "metrics"
    accept.write_text("")
    watch = reporter(accept_file=accept, metrics_file=metrics)
    watch.verdict(job_cycle())
    for content, counted in [(FINGERPRINT, 0), (f"{digest(9)}\noops\n", 0), ("", 1)]:
        accept.write_text(content)
        watch.do("reload")
        assert samples(metrics.read_text())[PROVEN_CYCLES] == counted
    watch.out.wait_for_text(f'{accept}:2: "oops" is not a fingerprint or a site, which have 16 hex digits; '
                            'the old list')


def evidence(folder, number):
    return folder / f"hangsnoop-{digest(number)}.json"


def test_evidence_is_saved_for_news_and_kept_over_a_restart(reporter, tmp_path):
    folder = tmp_path / "evidence"
    first_run = [("suspected", "first", "first"), ("suspected", "same", "first"), ("proven", "sure", "sure")]
    for steps in (first_run, [("proven", "without history", "sure")]):
        watch = reporter(evidence_dir=folder, state_dir=tmp_path)
        for certainty, offered, saved in steps:
            watch.verdict(job_cycle(certainty=certainty), evidence=offered)
            assert evidence(folder, 1).read_text() == f"{digest(1)} {saved}\n"
        watch.finish()
    assert [path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())] == [0o700, 0o600]


@pytest.mark.parametrize("files, size, left", [(210, 1, 198), (3, 100 << 20, 2)])
def test_the_cap_takes_only_our_oldest_resolved_files(reporter, tmp_path, files, size, left):
    watch = reporter(evidence_dir=tmp_path)
    watch.verdict(job_cycle())
    strangers = [tmp_path / name for name in ("notes.json", "hangsnoop-1.json", f"{evidence(tmp_path, 5)}~")]
    resolved = [evidence(tmp_path, 100 + number) for number in range(files)]
    for path in strangers + resolved:
        path.touch()
        os.truncate(path, size)
    for age, path in enumerate([evidence(tmp_path, 1), *strangers, *resolved]):
        os.utime(path, (age, age))
    watch.verdict(job_cycle(), lock_leak())
    still_open = [evidence(tmp_path, 1), evidence(tmp_path, 2)]
    assert set(tmp_path.iterdir()) == {*still_open, *strangers, *resolved[-left:]}


def test_open_findings_that_fill_the_cap_are_a_gap(reporter, tmp_path):
    watch = reporter(evidence_dir=tmp_path)
    watch.verdict(job_cycle())
    os.truncate(evidence(tmp_path, 1), 256 << 20)
    watch.verdict(job_cycle(), lock_leak())
    assert "open findings fill" in watch.out.wait_for("coverage", reason="output-lost")["detail"]
    assert list(tmp_path.iterdir()) == [evidence(tmp_path, 1)]
    watch.verdict(lock_leak(), absence="exited", after=30)
    assert list(tmp_path.iterdir()) == [evidence(tmp_path, 2)]


@pytest.mark.parametrize("setting", ["evidence_dir", "state_dir", "metrics_file"])
def test_a_wrong_path_is_refused_at_start(reporter, tmp_path, setting):
    result = reporter(**{setting: tmp_path / "missing/folder"}).out.wait()
    assert result.status == 3 and f"{tmp_path}/missing" in result.stderr


def test_a_full_disk_is_told_and_outlasted(reporter, tmp_path):
    watch = reporter(wrapper=with_mount("-t tmpfs -o size=64k tmpfs", tmp_path), state_dir=tmp_path,
                     evidence_dir=tmp_path, metrics_file=tmp_path / "metrics")
    watch.do("ready")
    disk = Path(f"/proc/{watch.out.pid}/root{tmp_path}")
    (disk / "filler").write_bytes(bytes(64 << 10))
    for _ in range(3):
        watch.verdict(job_cycle())
    assert os.listdir(disk) == ["filler"]
    (disk / "filler").unlink()
    watch.verdict(job_cycle(), after=30)
    assert set(os.listdir(disk)) == {"metrics", "open-findings.json", evidence(disk, 1).name}
    result = watch.finish()
    assert len(result.findings) == 1
    assert len(result.select("coverage", reason="output-lost")) == result.stderr.count("No space left") == 3


def test_a_metrics_file_that_check_cannot_write_is_an_error(check, tmp_path):
    result = check(metrics_file=tmp_path)
    assert result.status == 3 and "metrics are not being written: Is a directory" in result.stderr


def test_a_closed_pipe_does_not_end_watching(reporter, tmp_path, wait_until):
    ours, theirs = os.pipe()
    watch = reporter(metrics_file=tmp_path / "metrics", popen={"stdout": theirs})
    os.close(ours)
    os.close(theirs)
    wait_until(lambda: watch.verdict(job_cycle()) and "Broken pipe" in watch.out.stderr)
    assert samples((tmp_path / "metrics").read_text())[PROVEN_CYCLES] == 1
    assert "records were lost: Broken pipe (2)" in watch.finish().stderr


@pytest.mark.parametrize("blocking", [True, False])
def test_a_stalled_reader_loses_events_first_and_learns_how_many(reporter, blocking):
    ours, theirs = os.pipe()
    os.set_blocking(theirs, blocking)
    watch = reporter(popen={"stdout": theirs})
    assert watch.do("events", count=3000, unit="u" * 2000) < 3 << 20
    watch.verdict(job_cycle())
    assert bool(fcntl.fcntl(theirs, fcntl.F_GETFL) & os.O_NONBLOCK) != blocking
    os.close(theirs)
    records = []
    with open(ours) as pipe:
        reader = threading.Thread(target=lambda: records.extend(map(json.loads, pipe)))
        reader.start()
        assert "events were lost: the reader did not keep up" in watch.finish().stderr
        reader.join()
    *events, finding, gap, summary = records
    assert (finding["type"], gap["reason"], summary["complete"]) == ("finding", "output-lost", True)
    assert len(events) + gap["count"] == 3000


def test_a_lost_finding_is_told_again(reporter, wait_until):
    ours, theirs = os.pipe()
    watch = reporter(popen={"stdout": theirs})
    os.close(theirs)
    findings = [job_cycle(number, summary="s" * 500_000) for number in range(12)]
    watch.verdict(*findings)
    watch.verdict(*findings[-1:])
    records = []
    with open(ours) as pipe:
        reader = threading.Thread(target=lambda: any(records.append(json.loads(line)) for line in pipe))
        reader.start()
        wait_until(lambda: watch.verdict(*findings[-1:]) and digest(11) in [r.get("id") for r in records])
        watch.finish()
        reader.join()
    assert [record["type"] for record in records[-3:]] == ["coverage", "finding", "summary"]
    assert not records[-1]["complete"]


def test_a_reader_that_never_reads_either_stream_cannot_hold_up_the_exit(reporter):
    ours, theirs = os.pipe()
    with open(ours), open(theirs, "w"):
        watch = reporter(popen={"stdout": theirs, "stderr": theirs})
        watch.do("events", count=1000, unit="u" * 2000)
        watch.verdict()
        assert watch.finish().status == 3
