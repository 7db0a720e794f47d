"""Waits inside arm64's kernel. test_as_on_x86_64.py has every scene."""
import pytest

from support.kernel_scenes import named
from test_kernel_stalls import assert_named_and_freed

# One for each way in which an object is found: a wait queue, a static one, a lock, a stack word, a guess.
SCENES = [named(name) for name in ("frozen", "fault", "file-lock", "vfork", "suspended")]


def test_each_way_to_the_kernels_objects(guest, libc, hangsnoop, tmp_path):
    assert_named_and_freed(guest, libc("2.36"), hangsnoop, tmp_path, SCENES)


@pytest.mark.thorough
@pytest.mark.parametrize("suite, packages", [("bullseye", []), ("trixie", ["linux-image-arm64-16k"])],
                         ids=["5.10", "6.12-16k"])
def test_other_kernels_and_page_sizes(new_guest, libc, hangsnoop, tmp_path, suite, packages):
    guest = new_guest(suite, packages=packages)
    assert int(guest.run("getconf PAGESIZE").stdout) == (16384 if packages else 4096)
    doctor = guest.hangsnoop("doctor")
    assert doctor.status == 0, doctor
    assert_named_and_freed(guest, libc("2.36"), hangsnoop, tmp_path, SCENES)


def test_a_frozen_deadlock_is_not_called_healthy(guest, libc):
    """The kernel forgets the system call of a thread that it freezes."""
    ring, without_bpf = (guest.push_program(libc("2.36").compile(name))
                         for name in ("mutex_ring", "without_bpf"))
    hung = guest.spawn(f"mkdir /sys/fs/cgroup/ice; echo $$ >/sys/fs/cgroup/ice/cgroup.procs; exec {ring}")
    hung.wait_for_text("locked")
    guest.wait_until(f"hangsnoop check --pid {hung.pid}; test $? = 2")
    guest.run("echo 1 >/sys/fs/cgroup/ice/cgroup.freeze")
    guest.wait_until("grep -q 'frozen 1' /sys/fs/cgroup/ice/cgroup.events")
    for under in [], [without_bpf]:
        result = guest.hangsnoop("check", "--json", "--pid", hung.pid, under=under)
        assert result.status == 3 and result.select("coverage", detail=lambda text: "frozen" in text), result
