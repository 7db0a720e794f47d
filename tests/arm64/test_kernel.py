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
