"""The kernel holds up every fork on the host while a uprobe waits for a process's memory-map lock."""


def test_probes_wait_until_no_process_is_stuck_with_its_map_lock(guest, libc):
    holder, ring = map(guest.push_program, map(libc("2.36").compile, ("map_lock_holder", "mutex_ring")))
    guest.run("modprobe fuse")
    stuck, hung = guest.spawn(f"cd /tmp && exec {holder}"), guest.spawn(f"exec {ring}")
    guest.wait_until(f"cd /proc/{stuck.pid} && grep -q '^9 ' syscall && grep -q 'State:.D' status")
    hung.wait_for_text("locked")

    watch = guest.watch("--pid", hung.pid, "--events")
    assert f"pid {stuck.pid} " in watch.wait_for("coverage", reason="libc", blind=False)["detail"]
    watch.wait_for("finding", kind="lock-cycle", certainty="proven")
    assert "uprobes" not in " ".join(watch.select("ready")[0]["probes"])

    guest.run(f"kill -KILL $(cat /proc/{stuck.pid}/task/{stuck.pid}/children)")
    guest.wait_until(f"ls -l /proc/{watch.pid}/fd | grep -q perf_event")
