"""A job that systemd drops to break a cycle of orderings, as it happens and afterwards."""
from dataclasses import replace

from support.stage import CHECK, SHELL, assert_explains, stage
from support.unit_faults import DROPPED

# Early in a boot there is no journal yet, and PID 1 writes plain lines to the kernel's log.
AS_AT_BOOT = replace(DROPPED,
                     start=f"systemctl log-target kmsg; {DROPPED.start}; systemctl log-target journal")


def test_watch_reports_it_until_the_unit_is_started(guest):
    watch = guest.watch("--min-age", "1s")
    stage(guest, DROPPED)

    live = watch.wait_for("finding")
    assert_explains(live, DROPPED)
    later, = guest.hangsnoop(*CHECK, "--json").findings
    assert (later["id"], later["fingerprint"]) == (live["id"], live["fingerprint"])
    assert guest.hangsnoop("audit", "--json").select("finding", fingerprint=live["fingerprint"])

    guest.run(live["unblock"])
    guest.run(f"{SHELL}eventually has {live['unit']} ActiveState active")
    watch.wait_for("resolved", id=live["id"], reason="recovered")
    assert len(watch.stop().findings) == 1


def test_it_is_found_in_the_kernels_log_and_outlives_its_cycle(guest):
    stage(guest, AS_AT_BOOT)
    before, = guest.hangsnoop(*CHECK, "--json").findings
    assert_explains(before, AS_AT_BOOT)

    guest.run("rm /etc/systemd/system/dropped_b.service.d/order.conf; systemctl daemon-reload")
    after, = guest.hangsnoop(*CHECK, "--json").findings
    assert after["id"] == before["id"] and "has been removed" in after["fix"]
    assert "no longer comes after dropped_c.service" in [link["why"] for link in after["chain"]]
