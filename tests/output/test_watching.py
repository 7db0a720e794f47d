"""A continuous reporter: what is told when, and what outlives a restart."""
import json
import signal

import pytest

from support.made_up import BLIND, BLURRED, ago, digest, job_cycle, lock_leak


def story(result):
    return [(record["type"], record.get("reason") or record.get("certainty"))
            for record in result.records[:-1]]


def test_a_finding_is_told_again_only_for_victims_or_certainty(reporter):
    watch = reporter()
    for certainty, pids in [("suspected", [1]), ("suspected", [1]), ("suspected", [1, 2]), ("suspected", [1]),
                            ("suspected", [1, 2]), ("proven", [1]), ("suspected", [1]), ("proven", [1])]:
        watch.verdict(job_cycle(certainty=certainty, pids=pids))
    result = watch.finish(command_status=0)
    assert [(finding["certainty"], finding["pids"]) for finding in result.findings] == [
        ("suspected", [1]), ("suspected", [1, 2]), ("proven", [1])]
    assert len({finding["since"] for finding in result.findings}) == 1
    assert not result.select("resolved")
    assert result.select("summary", findings=1, proven=1, suspected=0, command_status=0, status=2)


@pytest.mark.parametrize("reason", ["recovered", "exited", "unobservable"])
def test_the_witness_decides_when_a_finding_is_resolved(reporter, reason):
    watch = reporter()
    watch.do("ready")
    watch.verdict(job_cycle())
    watch.out.wait_for("finding")
    watch.verdict()
    watch.verdict(job_cycle())
    watch.verdict(absence=reason)
    watch.verdict(absence=reason)
    watch.verdict(job_cycle(certainty="suspected"))
    result = watch.finish()
    assert story(result) == [("ready", None), ("finding", "proven"), ("resolved", reason),
                             ("finding", "suspected")]
    assert result.select("resolved", id=digest(1)) and result.status == 2


def test_a_gap_is_told_once_while_it_lasts(reporter):
    watch = reporter()
    for after, gaps in [(0, [BLIND]), (600, [BLIND, BLURRED]), (1, [BLURRED]), (1, [BLIND, BLURRED]),
                        (1, []), (600, [BLIND]), (1, [])]:
        watch.verdict(gaps=gaps, after=after)
    result = watch.finish()
    assert [reason for _, reason in story(result)] == ["privileges", "libc", "privileges"]
    assert result.status == 3 and not result.records[-1]["complete"]


def test_lost_events_are_summed_up(reporter):
    watch = reporter()
    for count in (5, 7, 9):
        watch.do("lose", count=count)
    watch.verdict()
    result = watch.finish()
    assert [gap["count"] for gap in result.select("coverage", reason="events-lost")] == [5, 16]
    assert result.select("summary", events_lost=21, status=0)


def killed_with(reporter, state_dir, *findings):
    watch = reporter(state_dir=state_dir)
    watch.verdict(*findings)
    watch.out.wait_for("finding", id=findings[-1]["id"])
    return watch.out.stop(signal.SIGKILL)


def test_a_restart_keeps_id_since_and_timeline(reporter, tmp_path):
    before = killed_with(reporter, tmp_path, job_cycle(), lock_leak()).findings[1]
    assert (tmp_path / "open-findings.json").stat().st_mode & 0o777 == 0o600
    watch = reporter(state_dir=tmp_path)
    watch.verdict()
    watch.verdict(lock_leak(since=ago(), since_is_lower_bound=True, timeline=[]), absence="recovered")
    result = watch.finish()
    after, = result.findings
    assert len(after["timeline"]) == 4
    assert {**after, "time": None} == {**before, "time": None}
    assert [record["id"] for record in result.select("resolved")] == [digest(1)]
    assert len(json.loads((tmp_path / "open-findings.json").read_text())["open"]) == 1


def test_state_of_another_boot_is_dropped(reporter, tmp_path):
    killed_with(reporter, tmp_path, job_cycle())
    watch = reporter(state_dir=tmp_path, boot_id="second-boot")
    watch.verdict(absence="exited")
    result = watch.finish()
    assert (story(result), result.stderr, result.status) == ([], "", 0)


@pytest.mark.parametrize("spoil", [lambda text: text[:-20], lambda text: "", lambda text: text + " " * 2**24,
                                   lambda text: text.replace('"version":1', '"version":2'),
                                   lambda text: text.replace(digest(2), "../../etc/passwd")],
                         ids=["cut", "empty", "huge", "newer", "bad-id"])
def test_corrupt_state_is_set_aside(reporter, tmp_path, spoil):
    killed_with(reporter, tmp_path, job_cycle(), lock_leak())
    path = tmp_path / "open-findings.json"
    path.write_text(spoiled := spoil(path.read_text()))
    watch = reporter(state_dir=tmp_path)
    watch.verdict(lock_leak(), absence="exited")
    result = watch.finish()
    assert story(result) == [("finding", "proven")]
    assert f"set aside as {path}.corrupt" in result.stderr
    assert (tmp_path / "open-findings.json.corrupt").read_text() == spoiled


def test_memory_stays_flat(reporter, tmp_path):
    (tmp_path / "accept").write_text(digest(1))
    # What malloc's per-thread caches hold would count as in use.
    watch = reporter(state_dir=tmp_path, metrics_file=tmp_path / "metrics", accept_file=tmp_path / "accept",
                     popen={"env": {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}})
    heap = []
    for scan in range(600):
        watch.do("reload")
        heap.append(watch.verdict(job_cycle(0, pids=[scan]), lock_leak(scan + 1), absence="exited", after=10,
                                  gaps=[{**BLIND, "subject": f"pid {scan}"}]))
    assert min(heap[-100:]) - min(heap[100:200]) < 4000
    assert watch.finish().select("summary", findings=601, resolved=599)
