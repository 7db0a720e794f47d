"""More than the ring of systemd's events holds, and more descriptors than a container may open."""
import signal

from support.job_cycles import incident_b
from support.stage import assert_explains, stage

PADDING = "x" * 236


def test_a_cycle_that_closes_while_the_ring_is_full_is_found(guest):
    """Each merge into a job with a long name takes 280 bytes of the ring's megabyte."""
    guest.run("systemctl log-level warning; systemctl stop dbus.socket dbus.service")
    guest.units({
        "gate.service": "[Service]\nType=oneshot\nExecStart=/bin/sleep infinity\nSuccessExitStatus=TERM\n",
        "held@.target": "[Unit]\nDefaultDependencies=no\nAfter=gate.service\n",
        "storm.target": "[Unit]\nDefaultDependencies=no\nWants=gate.service\n"
                        + "".join(f"Wants=held@{PADDING}{n}.target\n" for n in range(200))})
    scene = incident_b("sync", "start")
    watch = guest.watch()

    watch.send_signal(signal.SIGSTOP)
    guest.run("systemctl start --no-block" + " storm.target" * 20 + "; systemctl kill gate")
    guest.wait_until('test -z "$(systemctl list-jobs --no-legend)"')
    stage(guest, scene)
    watch.send_signal(signal.SIGCONT)

    assert watch.wait_for("coverage", reason="events-lost")["count"] > 0
    finding = watch.wait_for("finding", kind="job-cycle", certainty="proven")
    assert_explains(finding, scene)
    assert {found["id"] for found in watch.stop().findings} == {finding["id"]}
    assert watch.records[-1]["events_lost"] > 0
