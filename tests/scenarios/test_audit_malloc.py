"""`audit --pid` on programs that can, and cannot, still initialise ptmalloc twice."""
import pytest


@pytest.fixture
def audit_running(start, hangsnoop):
    def audit(*commands):
        running = [start(command) for command in commands]
        for program in running:
            program.wait_for_text("ready")
        pids = [program.pid for program in running]
        result = hangsnoop("audit", "--json", *(f"--pid={pid}" for pid in pids))
        assert not result.select("coverage"), result
        assert result.select("summary")[0]["examined"]["units"] == 0
        return result, pids

    return audit


@pytest.mark.parametrize("stripped", [False, True])
def test_one_finding_for_each_exposed_program(libc, incident_libc, audit_running, stripped):
    program = libc(incident_libc.version, stripped).compile("idle_trimmer", jemalloc=True)
    result, pids = audit_running([program], [program], [program, "trim first"])
    finding, = result.findings
    assert (result.status, finding["kind"], finding["certainty"]) == (1, "malloc-init-race", "risk")
    assert sorted(finding["pids"]) == sorted(pids[:2])
    assert "jemalloc" in finding["summary"] and "malloc_trim(0)" in finding["fix"]


def test_each_condition_is_needed(libc, incident_libc, audit_running):
    result, _ = audit_running([incident_libc.compile("idle_trimmer", jemalloc=True), "trim first"],
                              [incident_libc.compile("idle_trimmer", "-DNO_TRIM", jemalloc=True)],
                              [incident_libc.compile("idle_trimmer")],
                              [libc("2.36").compile("idle_trimmer", jemalloc=True)])
    assert result.status == 0 and result.select("summary")[0]["examined"]["processes"] == 4, result


def test_descendants_are_in_scope(incident_libc, audit_running):
    program = incident_libc.compile("idle_trimmer", jemalloc=True)
    result, pids = audit_running(["sh", "-c", f"{program}; :"])
    finding, = result.findings
    assert len(finding["pids"]) == 1 and finding["pids"] != pids
