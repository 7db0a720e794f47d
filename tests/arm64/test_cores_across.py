"""A core from either architecture gives the same findings on the other, and those of the live process."""
import io
import shlex
import shutil
import tarfile

import pytest

from support import ARM64, PROGRAMS, X86_64
from support.cores import as_a_futex_times_out, assert_as_live, by_kernel, relock_in_c
from support.hangs import settle
from support.languages import SCENES

UNIT = "[Service]\nExecStart={}\nLimitCORE=infinity\n"
# Every file that the process maps, at its own path.
PACK = "awk '$6 ~ /^\\// {{print $6}}' /proc/{}/maps | sort -u | tar -chf /tmp/root.tar -T - 2>/dev/null"


def untimed(findings):
    return [{name: value for name, value in found.items() if name not in ("time", "since", "chain")}
            for found in findings]


@pytest.fixture
def hang_and_dump(guest, hangsnoop, wait_until, tmp_path):
    """Lets a service hang, and ends it as its watchdog would. Holds its core against the live findings."""
    def run_service(command, dump="coredumpctl"):
        guest.units({"hung.service": UNIT.format(command)})
        main = guest.run("systemctl start hung; systemctl show -P MainPID hung").stdout.strip()
        live = wait_until(lambda: guest.hangsnoop("check", "--json", "--min-age=0", "--pid", main).findings)
        pid = live[0]["pids"][-1]
        guest.run(PACK.format(pid))
        if dump == "gcore":
            guest.run(f"gcore -o /tmp/core {pid} && mv /tmp/core.{pid} /tmp/core")
        else:
            guest.run(f"kill -ABRT {pid}")
            guest.wait_until(f"coredumpctl dump {pid} -o /tmp/core")
        (tmp_path / "core").write_bytes(guest.read("/tmp/core"))
        with tarfile.open(fileobj=io.BytesIO(guest.read("/tmp/root.tar"))) as files:
            files.extractall(tmp_path / "root")
        there = guest.hangsnoop("check", "--json", "--core", "/tmp/core")
        here = hangsnoop("check", "--json", "--core", tmp_path / "core", "--root", tmp_path / "root")
        assert_as_live(there, live)
        assert_as_live(here, live)
        assert untimed(here.findings) == untimed(there.findings)
        return here.findings

    return run_service


@pytest.mark.parametrize("version, line, kind", [
    ("2.36", "crash_handler eintr", "lock-cycle"),
    *(pytest.param(*case, marks=pytest.mark.thorough) for case in [
        ("2.17", "force_init_race victim", "fork-lock-leak"), ("2.17", "crash_handler eintr", "lock-cycle"),
        ("2.41", "crash_handler eintr", "lock-cycle"), ("2.36", "crash_handler restart", "lock-cycle"),
        ("2.36", "crash_handler own-stack", "lock-cycle"), ("2.36", "crash_handler late", "lock-cycle"),
        ("2.36", "malloc_in_handler", "self-deadlock"), ("2.36", "dead_owner returned", "dead-owner")])])
def test_a_core_from_coredumpctl(guest, libc, hang_and_dump, version, line, kind):
    name, *arguments = line.split()
    allocator = ["-fno-builtin", PROGRAMS / "bump_allocator.c"] if name == "force_init_race" else []
    program = guest.push_program(libc(version).compile(name, *allocator))
    assert [found["kind"] for found in hang_and_dump(" ".join([program, *arguments]))] == [kind]


@pytest.mark.thorough
def test_python_with_its_fault_handler(guest, hang_and_dump):
    hang_and_dump(f"/usr/bin/python3 -X faulthandler {guest.push(SCENES / 'scenes.py')} relock")


@pytest.mark.thorough
def test_go_whose_handler_every_thread_runs(guest, hang_and_dump):
    hang_and_dump(f"/usr/bin/env GOTRACEBACK=crash {guest.push(relock_in_c(ARM64), '/opt/relock')}")


@pytest.mark.thorough
class TestWithGdb:
    @pytest.fixture
    def guest(self, new_guest):
        return new_guest(packages=["gdb"])

    @pytest.mark.parametrize("version", ["2.17", "2.41"])
    def test_a_core_of_a_container_from_gcore(self, guest, libc, hang_and_dump, version):
        program = guest.push_program(libc(version).compile("mutex_ring"))
        hang_and_dump(f"/usr/bin/unshare --pid --fork {program}", dump="gcore")

    def test_a_waiter_for_the_gil_whose_call_has_timed_out(self, guest, wait_until):
        """The call's result has taken the place of the futex's address."""
        hung = guest.spawn(f"exec /usr/bin/python3 {guest.push(SCENES / 'scenes.py')} gil_cycle")
        live, = wait_until(lambda: guest.hangsnoop("check", "--json", "--pid", hung.pid).findings)
        guest.run(shlex.join(as_a_futex_times_out(hung.pid, "x0", ["/tmp/core"])))
        found, = guest.hangsnoop("check", "--json", "--core", "/tmp/core").findings
        assert (found["fingerprint"], found["site"]) == (live["fingerprint"], live["site"])


def test_a_core_from_x86_64(guest, libc, start, hangsnoop, tmp_path):
    private = libc("2.17", processor=X86_64)
    program = private.compile("mutex_ring")
    hung = start([program], cwd=tmp_path)
    settle(hung.pid, "futex*3")
    live = hangsnoop("check", "--json", "--pid", hung.pid).findings
    (tmp_path / "root").mkdir()
    for path in program, private.path, *private.folder.glob("libpthread*"):
        shutil.copy(path.resolve(), tmp_path / "root")
    guest.push(by_kernel(hung.pid, tmp_path), "/tmp/core")
    guest.push(tmp_path / "root", "/tmp/root")
    assert_as_live(guest.hangsnoop("check", "--json", "--core", "/tmp/core", "--root", "/tmp/root"), live)
