"""The commands that the other files leave out, and the package."""
import pytest

from support import ROOT
from support.answers import until
from support.hangs import functions, only_finding
from support.job_cycles import incident_b
from support.service import Journal, push_deb, show
from support.stage import assert_explains, stage, traced
from test_whole_host import test_a_fresh_host_is_clean  # noqa: F401

thorough = pytest.mark.thorough


def test_the_package_installs_and_its_sandboxed_service_finds_hangs(guest, libc):
    guest.run("rm -r /opt/hangsnoop /usr/local/bin/hangsnoop")
    push_deb(guest)
    guest.run("dpkg -i dependencies/*.deb hangsnoop.deb")
    assert (show(guest, "ActiveState"), show(guest, "UnitFileState")) == ("active", "enabled")
    assert "Seccomp:\t2" in guest.read(f"/proc/{show(guest, 'MainPID')}/status").decode()
    journal, scene = Journal(guest), incident_b("sync")
    ring = guest.spawn(f"exec {guest.push_program(libc('2.36').compile('mutex_ring'))}")
    stage(guest, scene)

    cycle = journal.wait_for("finding", kind="job-cycle")
    assert_explains(cycle, scene)
    assert traced(cycle, program="systemctl", caller_unit="sync_a.service"), cycle
    assert "take_two" in functions(journal.wait_for("finding", kind="lock-cycle", pids=[ring.pid]))
    assert (journal.select("coverage"), show(guest, "NRestarts")) == ([], "0"), journal


def test_run_ends_a_deadlocked_command(guest, libc):
    program = guest.push_program(libc("2.36").compile("mutex_ring"))
    result = guest.hangsnoop("run", "--", program)
    assert result.status == 124 and "take_two" in result.stderr, result
    assert guest.run("pgrep -x mutex_ring", check=False).status == 1


def test_audit_predicts_the_job_cycle(guest):
    scene = incident_b("sync")
    guest.write_files({scene(name if name[0] == "/" else f"/etc/systemd/system/{name}"): scene(text)
                       for name, text in scene.files.items()})
    result = guest.hangsnoop("audit", "--json", "--timeout", "100s")
    assert [finding["kind"] for finding in result.findings] == ["job-cycle"], result
    assert not result.select("coverage"), result


def test_a_child_that_spins_on_an_inherited_lock(guest, libc):
    """It makes no system call, so only samples of its registers show where it is."""
    parent = guest.spawn(f"exec {guest.push_program(libc('2.36').compile('fork_and_spin'))} pure")
    result = until(lambda: guest.hangsnoop("check", "--json", "--min-age=0.5s", "--pid", parent.pid),
                   lambda result: result.findings)
    assert "by_pure" in functions(only_finding(result, "inherited-lock", "suspected"))


@pytest.mark.parametrize("loop, saying", [
    pytest.param("until test -e /run/x; do sleep .2; done", "looks for /run/x", marks=thorough),
    # arm64 has no symlink() or link(), only the calls that also take folders.
    ("cd /run; touch x; exec perl -e 'select undef, undef, undef, .1 until symlink 1, x'", "/run/x"),
    pytest.param("cd /run; touch x y; exec perl -e 'select undef, undef, undef, .1 until link q(y), x'",
                 "/run/x", marks=thorough)], ids=["stat", "symlink", "link"])
def test_why_names_what_a_loop_tries(guest, loop, saying):
    poller = guest.spawn(loop)
    until(lambda: guest.hangsnoop("why", "--json", "--observe", "2s", poller.pid),
          lambda result: result.select("wait", state="polling", summary=lambda summary: saying in summary))


@pytest.mark.parametrize("pattern", ["evidence/*.json", pytest.param("replay/*/*.json", marks=thorough)])
def test_evidence_from_x86_64_gives_the_same_findings(guest, hangsnoop, pattern):
    samples = sorted(ROOT.glob(f"tests/{pattern}"))
    guest.write_files({sample: sample.read_bytes() for sample in samples})
    here, there = ([report("report", "--why", "--json", sample).records for sample in samples]
                   for report in (hangsnoop, guest.hangsnoop))
    assert there == here and any(record["type"] == "finding" for records in here for record in records)
