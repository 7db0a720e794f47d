"""A process in D state that holds its memory-map lock. It would keep probes off any other test's libc."""
import pytest

from support.hangs import only_finding


@pytest.fixture
def stuck_and_hung(guest, libc):
    holder, ring = map(guest.push_program, map(libc("2.36").compile, ("map_lock_holder", "mutex_ring")))
    guest.run("modprobe fuse")
    stuck, hung = guest.spawn(f"cd /tmp && exec {holder}"), guest.spawn(f"exec {ring}")
    guest.wait_until(f"cd /proc/{stuck.pid} && grep -q '^9 ' syscall && grep -q 'State:.D' status")
    hung.wait_for_text("locked")
    assert guest.run(f"timeout 1 cat /proc/{stuck.pid}/cmdline", check=False).status == 124
    return stuck, hung


def test_it_holds_up_neither_check_nor_watch(guest, stuck_and_hung):
    stuck, hung = stuck_and_hung
    result = guest.hangsnoop("check", "--json")
    assert only_finding(result, "lock-cycle")["pids"] == [hung.pid]
    assert result.select("coverage", reason="process", pid=stuck.pid, blind=True), result

    watch = guest.watch("--pid", stuck.pid, "--pid", hung.pid)
    watch.wait_for("finding", pids=[hung.pid])
    assert watch.stop().status == 0
    guest.run(f"grep -q 'State:.D' /proc/{stuck.pid}/status")


def test_probes_wait_until_it_is_freed(guest, stuck_and_hung):
    """The kernel holds up every fork on the host while a uprobe waits for that lock."""
    stuck, hung = stuck_and_hung
    watch = guest.watch("--pid", hung.pid, "--events")
    assert f"pid {stuck.pid} " in watch.wait_for("coverage", reason="libc", blind=False)["detail"]
    watch.wait_for("finding", kind="lock-cycle", certainty="proven")
    assert "uprobes" not in " ".join(watch.select("ready")[0]["probes"])

    guest.run(f"kill -KILL $(cat /proc/{stuck.pid}/task/{stuck.pid}/children)")
    guest.wait_until(f"ls -l /proc/{watch.pid}/fd | grep -q perf_event")


def test_a_process_stuck_in_its_exit_holds_no_probe_back(guest, libc):
    holder, ring = map(guest.push_program, map(libc("2.36").compile, ("map_lock_holder", "mutex_ring")))
    guest.run("modprobe fuse")
    stuck, hung = guest.spawn(f"cd /tmp && exec {holder} exiting"), guest.spawn(f"exec {ring}")
    is_stuck = f"cd /proc/{stuck.pid} && grep -q 'State:.D' status && ! grep -q . maps"
    guest.wait_until(is_stuck)
    hung.wait_for_text("locked")
    assert "uprobes" in " ".join(guest.watch("--pid", hung.pid).select("ready")[0]["probes"])
    guest.run(is_stuck)
