"""`watch` and users' managers, which it does not trace, and which come and go."""
from support.stage import AS_USER, CHECK, LOG_IN, assert_explains, service, stage
from support.unit_faults import FAULTS

NEVER_BEGUN, = (scene for scene in FAULTS if scene.name == "user-never-begun")


def test_faults_are_found_as_they_arise_and_a_logout_is_no_gap(guest):
    guest.write("/etc/systemd/user/flaky.service", service(
        "StartLimitIntervalSec=0", "Restart=always", 'ExecStart=sh -c "echo no luck; sleep 1; exit 7"'))
    watch = guest.watch("--min-age", "2s")
    stage(guest, NEVER_BEGUN)
    assert_explains(watch.wait_for("finding"), NEVER_BEGUN)

    guest.run(f"{AS_USER} start flaky")
    loop = watch.wait_for("finding", kind="restart-loop")
    assert "flaky.service of user 1500" in loop["summary"] and loop["exit"] == "exited with status 7"

    guest.run("systemctl stop user@1500")
    for finding in watch.findings:
        watch.wait_for("resolved", id=finding["id"])
    assert len({finding["id"] for finding in watch.stop().findings}) == 2
    assert not watch.select("coverage", blind=True)


def test_a_stopped_manager_is_a_gap(guest):
    guest.run(f"{LOG_IN}; kill -STOP $(systemctl show -P MainPID user@1500)")

    check = guest.hangsnoop(*CHECK, "--json")
    assert check.status == 3, check
    assert check.select("coverage", reason="systemd", blind=True, detail=lambda text: "stopped" in text)
