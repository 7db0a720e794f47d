"""Long sleeps inside the kernel that get on, or that are idle, and so are no finding."""
import re

import pytest

from support.answers import until
from support.hangs import assert_clean
from support.kernel_scenes import install, script

pytestmark = pytest.mark.one_suite

# One request at a time, so that the last of a long queue waits for many seconds.
SLOW_DISK = "modprobe null_blk nr_devices=2 gb=1 irqmode=2 completion_nsec=100000000 hw_queue_depth=1"
FOR_EVER = "while :; do {}; done"
LOADS = {
    "direct": ("", "exec dd if=/dev/zero of=/dev/nullb0 bs=64M oflag=direct"),
    # The loop device has one request, a flush, for as long as the disk below it takes to write everything.
    "sync": ("echo 16 >/sys/block/nullb1/queue/max_sectors_kb; losetup -f --show /dev/nullb1 >device",
             "exec systemd-run -q --wait -u flush -p Type=oneshot "
             "dd if=/dev/zero of=$(<device) bs=1M count=48 conv=fsync"),
    "delayed": ("device=$(loop image); mkfs.ext4 -q $device; map ~ delay $device 0 200; mkdir /mnt/~; "
                "mount /dev/mapper/~ /mnt/~",
                FOR_EVER.format("dd if=/dev/zero of=/mnt/~/file bs=1M count=1 conv=fsync 2>/dev/null")),
    "limited": ('loop image >device; limit io.max "$(number $(<device)) riops=10"; '
                "echo 64 >/sys/block/$(basename $(<device))/queue/max_sectors_kb",
                "join; " + FOR_EVER.format("dd if=$(<device) of=/dev/null bs=1M iflag=direct 2>/dev/null")),
    # Each of a hundred clients waits 5 s for its turn.
    "queue": ("fuse /mnt/~", "exec python3 -c '"
              "import itertools, os, threading\n"
              "def ask(name):\n"
              "    for round in itertools.count(): os.stat(f\"/mnt/~/slow{name}-{round}\")\n"
              "for name in range(100): threading.Thread(target=ask, args=(name,)).start()'"),
    "upload": ("fuse /mnt/~", "exec stat /mnt/~/upload"),
    "bindfs": ("bind source /mnt/~",
               FOR_EVER.format("cp /bin/bash /mnt/~/; cat /mnt/~/bash >/dev/null; sleep 1")),
    "freezes": ("ext4 $(loop image) /mnt/~",
                FOR_EVER.format("fsfreeze -f /mnt/~; touch /mnt/~/file & sleep 0.5; fsfreeze -u /mnt/~; "
                                "wait; sleep 1")),
    # Before Linux 6.1, this freezer keeps its threads in D state.
    "paused": ("mkdir freezer; mount -t cgroup -o freezer none freezer; mkdir freezer/paused",
               "kernel_wait vfork & a=$!; sleep 0.5; sh -c 'while :; do :; done' & "
               "for pid in $a $!; do echo $pid >freezer/paused/cgroup.procs; done; "
               "echo FROZEN >freezer/paused/freezer.state; wait"),
    "cached": ("limit memory.high 8M", "join; " + FOR_EVER.format("cat /usr/bin/python3* >copy; sleep 1")),
    "vfork": ("", "exec kernel_wait vfork"),
}


def start_loads(guest, libc, loads):
    install(guest, libc)
    guest.run(SLOW_DISK)
    for name, (setup, _) in loads.items():
        guest.run(script(name, f"exec >/dev/null\n{setup}"))
    return {name: guest.spawn(script(name, load)) for name, (_, load) in loads.items()}


@pytest.mark.parametrize("any_guest", ["bullseye", "trixie"], indirect=True)
def test_slow_disks_busy_mounts_and_short_freezes_are_no_finding(any_guest, libc):
    guest = any_guest
    loads = start_loads(guest, libc, LOADS)
    watch = guest.watch("--min-age", "4s")
    guest.wait_until("systemctl list-jobs | grep -q flush")
    answer = until(lambda: guest.hangsnoop("why", "--json", "flush.service"),
                   lambda result: re.search(r"has waited ([5-9]\.|\d\d)", result.stdout)).records[0]
    assert "/dev/nullb1, which is busy" in answer["summary"] and answer["unblock"] is None
    assert_clean(guest.hangsnoop("check", "--json", "--min-age", "4s"))
    assert watch.stop().findings == []
    assert [name for name, load in loads.items() if load.status is not None] == []


def test_fio_on_a_slow_disk_is_no_finding(guest, libc):
    """Each of its threads waits 5 s for its turn."""
    load = "exec fio --name=load --filename=/dev/nullb0 --direct=1 --thread --rw=randrw --time_based " \
           "--runtime=1h --numjobs=48"
    fio = start_loads(guest, libc, {"fio": ("", load)})["fio"]
    watch = guest.watch("--min-age", "2s")
    guest.wait_until("[ $(awk '{print $1 + $5}' /sys/block/nullb0/stat) -gt 120 ]")
    assert_clean(guest.hangsnoop("check", "--json", "--min-age", "2s"))
    assert (watch.stop().findings, fio.status) == ([], None)


def test_sync_on_a_slow_disk_is_no_finding(guest, libc):
    """The first sync waits for the writeback, and the second for a kernel lock that the first one holds."""
    install(guest, libc)
    guest.run(f"{SLOW_DISK} memory_backed=1; mkfs.ext4 -q -b 4k -O ^has_journal /dev/nullb0 64M")
    # Few enough dirty pages that the writer is not throttled, in requests so small that they take minutes.
    guest.run("mount /dev/nullb0 /mnt; echo 4 >/sys/block/nullb0/queue/max_sectors_kb; "
              "head -c 8M /dev/zero >/mnt/file")
    watch = guest.watch("--min-age", "2s")
    syncs = [guest.spawn("exec sync") for _ in range(2)]
    for sync in syncs:
        answer = until(lambda pid=sync.pid: guest.hangsnoop("why", "--json", str(pid)),
                       lambda result: re.search(r"has waited ([5-9]\.|\d\d)", result.stdout)).records[0]
        assert "/dev/nullb0, which is busy" in answer["summary"] and answer["unblock"] is None
    assert_clean(guest.hangsnoop("check", "--json", "--min-age", "2s"))
    assert (watch.stop().findings, [sync.status for sync in syncs]) == ([], [None, None])
