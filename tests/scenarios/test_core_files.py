"""Cores as they reach people: from another machine, huge, cut off, damaged, compressed, or no core at all."""
import errno
import gzip
import itertools
import random
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from support import HANGSNOOP, PROGRAMS, ROOT, sweep
from support.cores import by_gcore, by_kernel
from support.hangs import assert_found_or_blind, frames, functions, only_finding

LIBC = Path("/usr/lib/x86_64-linux-gnu/libc.so.6")


@pytest.fixture
def check_core(hangsnoop):
    return lambda core, *options: hangsnoop("check", "--json", "--core", core, *options)


@pytest.fixture
def compile_to():
    """With another name for one function, a build differs from the first in nothing but that name."""
    def compile_program(path, *flags):
        path.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["gcc", "-O1", "-g", "-pthread", *flags, "-o", path, PROGRAMS / "crash_handler.c"],
                       check=True)
        return path

    return compile_program


@pytest.fixture
def core(target, compile_to, tmp_path):
    return by_kernel(target([compile_to(tmp_path / "app/server"), "none"], "futex*2").pid, tmp_path)


def blind_gaps(result):
    return {gap["subject"]: gap["detail"] for gap in result.select("coverage", blind=True)}


def test_it_needs_no_root(target, compile_to, unprivileged, open_folder):
    hung = target([compile_to(open_folder / "server"), "none"], "futex*2", cwd=open_folder)
    core = by_kernel(hung.pid, open_folder)
    core.chmod(0o644)
    result = unprivileged("why", "--json", "--core", core)
    assert "take_backwards" in functions(only_finding(result, "lock-cycle", "suspected"))
    assert not blind_gaps(result)


@pytest.mark.parametrize("layout", ["tree", "flat", "absolute link"])
def test_the_files_come_from_the_root(core, check_core, tmp_path, layout):
    root, server = tmp_path / "root", tmp_path / "app/server"
    for path in server, LIBC:
        copy = root / (path.name if layout == "flat" else path.relative_to("/"))
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / f"real-{path.name}" if layout == "absolute link" else copy)
        if layout == "absolute link":
            copy.symlink_to(f"/real-{path.name}")
    server.unlink()
    result = check_core(core, "--root", root)
    assert "take_backwards" in functions(only_finding(result, "lock-cycle", "suspected"))
    assert not blind_gaps(result)


def test_an_empty_root_does_not_fall_back_on_this_machine(core, hangsnoop, tmp_path):
    (tmp_path / "root").mkdir()
    result = hangsnoop("why", "--json", "--core", core, "--root", tmp_path / "root")
    assert_found_or_blind(result)
    assert all("could not be examined" in wait["summary"] for wait in result.select("wait")), result
    assert re.search(r"no such file under .*build id \w{40}", blind_gaps(result)[str(LIBC)])


@pytest.mark.parametrize("dump", [by_kernel, by_gcore])
@pytest.mark.parametrize("built, rebuilt", [("", "-Dtake_backwards=take_wrongname"),
                                            ("-Wl,--build-id=none", "-O2")], ids=["build-id", "none"])
def test_another_build_is_a_gap_and_never_a_wrong_stack(target, compile_to, check_core, tmp_path, dump, built,
                                                        rebuilt):
    server = compile_to(tmp_path / "server", *built.split())
    core = dump(target([server, "none"], "futex*2").pid, tmp_path)
    assert "take_both" in functions(check_core(core).findings[0])
    server.unlink()
    compile_to(server, *built.split(), rebuilt)
    result = check_core(core)
    own = [frame for frame in frames(only_finding(result, "lock-cycle", "suspected"))
           if frame.get("module") == str(server)]
    assert own and not any(frame.get("function") or frame.get("line") for frame in own)
    assert "another build" in blind_gaps(result)[str(server)]


def test_a_program_that_was_replaced_by_the_same_build(target, compile_to, check_core, tmp_path):
    server = compile_to(tmp_path / "server")
    hung = target([server, "none"], "futex*2")
    Path(shutil.copy(server, tmp_path / "new")).rename(server)
    assert "take_backwards" in functions(check_core(by_kernel(hung.pid, tmp_path)).findings[0])


@pytest.mark.parametrize("dump", [by_kernel, by_gcore])
def test_a_core_without_build_ids_says_so(ring, check_core, tmp_path, dump):
    Path(f"/proc/{ring.pid}/coredump_filter").write_text("0x3")
    result = check_core(dump(ring.pid, tmp_path))
    assert "take_two" in functions(only_finding(result, "lock-cycle", "suspected"))
    assert result.select("coverage", detail=lambda text: "lacks its build id" in text)


@pytest.mark.parametrize("dump", [by_kernel, by_gcore])
def test_a_core_without_memory_is_blind(ring, check_core, tmp_path, dump):
    Path(f"/proc/{ring.pid}/coredump_filter").write_text("0x10")
    result = check_core(dump(ring.pid, tmp_path))
    assert result.status == 3 and "lacks the" in blind_gaps(result)["the core file"], result


@pytest.mark.unsanitized
def test_a_huge_core_is_read_only_where_needed(target, program, run, tmp_path):
    def bytes_read(gigabytes):
        core = by_kernel(target(program(f"crash_handler none {gigabytes}"), "futex*2").pid, tmp_path)
        assert core.stat().st_size > gigabytes << 30
        result = run(["sh", "-c", 'ulimit -v 400000; "$@"; grep rchar /proc/$$/io >&2', "sh", HANGSNOOP,
                      "check", "--json", "--core", core])
        core.unlink()
        assert [found["kind"] for found in result.findings] == ["lock-cycle"], result
        return int(result.stderr.split()[-1])

    assert bytes_read(20) < bytes_read(0) + 65536


def test_a_cut_off_core_gives_what_it_has(core, check_core, tmp_path):
    whole, outcomes = core.read_bytes(), []
    for size in [3, 40, 100, 2500, *range(8000, len(whole), len(whole) // 12), len(whole) - 4096]:
        (tmp_path / "cut").write_bytes(whole[:size])
        result = check_core(tmp_path / "cut")
        assert result.status in (1, 3), result
        assert {found["kind"] for found in result.findings} <= {"lock-cycle"}, result
        assert size == 3 or "cut off" in result.stderr + blind_gaps(result).get("the core file", ""), result
        outcomes.append("finding" if result.findings else "gap" if result.records else "error")
    assert list(dict.fromkeys(outcomes)) == ["error", "gap", "finding"]


def test_the_kernels_own_limit(ring, check_core, tmp_path):
    result = check_core(by_kernel(ring.pid, tmp_path, limit=100_000))
    assert "cut off after" in blind_gaps(result)["the core file"]


def test_gcore_writes_the_threads_last(ring, check_core, tmp_path):
    core = by_gcore(ring.pid, tmp_path)
    core.write_bytes(core.read_bytes()[:300_000])
    result = check_core(core)
    assert result.status == 3 and "cut off" in result.stderr and "gcore" in result.stderr, result


def test_a_lost_thread_is_no_dead_owner(core, check_core):
    content = bytearray(core.read_bytes())
    _, second = re.finditer(struct.pack("<III", 5, 336, 1) + b"CORE", content)
    content[second.start() + 4:second.start() + 8] = b"\xff" * 4
    core.write_bytes(content)
    result = check_core(core)
    assert result.status == 3 and "damaged" in blind_gaps(result)["the core file"], result


def test_random_damage_never_crashes(core, hangsnoop, tmp_path):
    whole, chance = core.read_bytes(), random.Random(1)
    for _ in range(40):
        content = bytearray(whole)
        for _ in range(chance.choice([1, 5, 50])):
            content[chance.randrange(6000)] = chance.choice([0, 0xff, chance.randrange(256)])
        (tmp_path / "damaged").write_bytes(content)
        result = hangsnoop("why", "--json", "--core", tmp_path / "damaged")
        assert result.status in (0, 1, 3) and "crashed" not in result.stderr, result
        assert result.records or "cannot read" in result.stderr, result


@pytest.mark.unsanitized
def test_no_failed_call_turns_a_finding_into_silence(core, program, run):
    failed = 0
    for number in itertools.count(1, sweep.size(3, 1)):
        result = run([*program("fail_call"), number, errno.EIO, core, HANGSNOOP, "check", "--core", core])
        if "failed call" not in result.stderr:
            break
        failed += 1
        assert result.status in (1, 3), result
    assert failed > 30


@pytest.mark.unsanitized
def test_the_fuzzer_runs_on_a_real_core(core, run, tmp_path):
    (tmp_path / "corpus").mkdir()
    core.rename(tmp_path / "corpus/core")
    result = run([ROOT / "build/fuzz/core_file", "-seed=1", "-runs=150", "-max_len=2000000", "corpus"],
                 cwd=tmp_path)
    assert result.status == 0 and "Done 150 runs" in result.stderr, result


@pytest.mark.parametrize("content, message", [
    (b"", "it is empty"), (b"hello\n", "not an ELF core"), (gzip.compress(b"\x7fELF"), "gunzip"),
    (b"\x28\xb5\x2f\xfd....", "zstd -d"), (Path("/bin/true").read_bytes(), "a program or a library"),
    (b"\x7fELF\1\1\1".ljust(16, b"\0") + b"\4\0\3\0".ljust(48, b"\0"), "32-bit"),
    (b"\x7fELF\2\1\1".ljust(16, b"\0") + b"\4\0\xf3\0".ljust(48, b"\0"), "another processor")],
    ids=lambda value: value if isinstance(value, str) else "")
def test_what_is_no_core_is_named(check_core, tmp_path, content, message):
    (tmp_path / "file").write_bytes(content)
    result = check_core(tmp_path / "file")
    assert (result.status, result.stdout) == (3, "") and message in result.stderr, result


@pytest.mark.parametrize("arguments, message", [
    ("why --core missing", "No such file"), ("why --core .", "a folder"),
    ("why --core /dev/zero", "save it first"), ("why ./core", "use --core"),
    ("report /bin/true", "why --core"), ("why 1 --core x", "one process"),
    ("watch --core x", "does not go with"), ("check --root .", "--core"),
    ("check --core x --root missing", "--root missing")])
def test_wrong_usage(hangsnoop, arguments, message):
    result = hangsnoop(*arguments.split())
    assert result.status == 3 and message in result.stderr, result
