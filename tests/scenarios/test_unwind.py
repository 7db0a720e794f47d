"""The unwinder, on real processes."""
import json
import os
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from support import LIBC_VERSIONS, PATIENCE, PROGRAMS, tool, wait_until

PAUSE, FUTEX, PPOLL = "34", "202", "271"
# The public function that each thread of unwind_waits.c is blocked in.
WAITS = {
    **dict.fromkeys(["on_normal", "on_recursive", "on_errorcheck", "on_inheriting", "on_robust"],
                    "pthread_mutex_lock"),
    "on_condition": "pthread_cond_wait", "on_relock": "pthread_cond_wait", "on_join": "pthread_join",
    "on_read_lock": "pthread_rwlock_rdlock", "on_write_lock": "pthread_rwlock_wrlock",
    "on_once": "pthread_once", "on_stream": "fputs", "on_localtime": "localtime_r", "on_dlopen": "dlopen",
    "on_malloc": "malloc", "on_free": "free", "on_trim": "malloc_trim", "on_fork": "fork",
    "in_arena": "malloc_stats",
}


def shell(*argv, **options):
    return subprocess.run([str(word) for word in argv], check=True, capture_output=True, text=True,
                          timeout=PATIENCE, **options).stdout


def unwind(pid, *options):
    return [json.loads(line) for line in shell(tool("unwind_process"), *options, pid).splitlines()]


def names(thread):
    return [frame["function"] for frame in thread["frames"]]


def own_frames(thread):
    return [frame for frame in thread["frames"] if "unwind_shapes" in frame["module"]]


def own_names(thread):
    return [frame["function"] for frame in own_frames(thread)]


def by_name(threads):
    return {thread["name"]: thread for thread in threads}


def assert_waits_are_named(full):
    """Of the threads of unwind_waits.c, unwound with all registers."""
    assert all(thread["complete"] for thread in full.values())
    for name, function in WAITS.items():
        stack = names(full[name])
        assert stack.index(function) < stack.index(name) == stack.index("run") - 1
    handled = names(full["in_arena"])
    [signal] = [index for index, frame in enumerate(full["in_arena"]["frames"]) if frame["signal"]]
    assert handled[signal - 2:signal] == ["malloc", "allocating_handler"]


def await_blocked(pid):
    def blocked():
        return all((task / "syscall").read_text().split()[0] in (PPOLL, FUTEX)
                   for task in Path(f"/proc/{pid}/task").iterdir())

    wait_until(blocked, interval=0.005)
    return pid


@pytest.fixture
def waits(spawn, tmp_path):
    def start(libc):
        os.mkfifo(tmp_path / "fifo")
        pid = spawn([libc.compile("unwind_waits"), tmp_path / "fifo"]).pid
        wait_until(lambda: Path(f"/proc/{pid}/comm").read_text() == "ready\n", interval=0.005)
        wait_until(lambda: Path(f"/proc/{pid}/syscall").read_text().split()[0] == PAUSE, interval=0.005)
        return pid

    return start


@pytest.fixture
def shape(spawn, libc):
    def start(*arguments, flags=(), program=None):
        program = program or libc("2.36", stripped=True).compile("unwind_shapes", *flags)
        return await_blocked(spawn([program, *arguments]).pid)

    return start


@pytest.fixture
def program(libc, tmp_path):
    """A copy that a test may change."""
    return Path(shutil.copy(libc("2.36", stripped=True).compile("unwind_shapes"), tmp_path))


@pytest.mark.parametrize("version, stripped", [*((version, True) for version in LIBC_VERSIONS),
                                               ("2.17", False), ("2.39", False)])
def test_every_wait_is_named_and_unwound_to_the_end(libc, waits, version, stripped):
    pid = waits(libc(version, stripped))
    partial, full = by_name(unwind(pid)), by_name(unwind(pid, "-a"))
    assert_waits_are_named(full)
    for name in WAITS:
        stack = names(full[name])
        assert not any(re.search(r"@|\.part|\.cold|\.isra|^__GI_", found or "") for found in stack)
        # Fewer registers may cut a stack short, but never change it.
        frames = partial[name]["frames"]
        assert frames == full[name]["frames"][:len(frames)]
        assert partial[name]["complete"] == (len(frames) == len(stack))
    assert partial["on_normal"]["complete"] and "fork" in names(partial["on_fork"])


def test_a_static_function_of_a_stripped_file_has_no_name(libc, waits):
    [thread] = [thread for thread in unwind(waits(libc("2.36", True))) if thread["name"] == "on_localtime"]
    assert [(frame["function"], frame["tail_call"]) for frame in thread["frames"][:4]] == [
        ("__lll_lock_wait_private", False), (None, False), ("localtime_r", True), ("on_localtime", False)]


@pytest.mark.parametrize("flags", [("-fno-plt",), ("-fcf-protection", "-Wl,-z,ibtplt"), ("-no-pie",)])
def test_a_tail_call_is_found_however_it_is_linked(shape, flags):
    frames = unwind(shape("join", flags=flags))[0]["frames"]
    assert [frame["function"] for frame in frames if frame["tail_call"]] == ["pthread_join"]


def test_a_function_pointer_that_has_changed_is_no_tail_call(shape):
    assert own_names(unwind(shape("hook"))[0]) == ["park", "replace_hook", "main", "_start"]


def test_a_static_program_is_unwound_to_the_end(shape, tmp_path):
    shell("gcc", "-O1", "-static", "-pthread", "-o", tmp_path / "static", PROGRAMS / "unwind_shapes.c")
    main, idle = unwind(shape("join", program=tmp_path / "static"))
    assert main["complete"] and idle["complete"] and "pthread_join" in names(main)


def test_nested_signals_on_another_stack(shape):
    [thread] = unwind(shape("signals"))
    assert thread["complete"] and sum(frame["signal"] for frame in thread["frames"]) == 2
    assert own_names(thread) == ["park", "handler", "handler", "main", "_start"]


def test_a_fault_in_the_vdso(shape):
    [thread] = unwind(shape("vdso"))
    assert thread["complete"] and "main" in names(thread)
    assert "[vdso]" in [frame["module"] for frame in thread["frames"]]


@pytest.mark.parametrize("name, last", [("context", "park"), ("coroutine", "like_a_coroutine"),
                                        ("bare", "without_frame_information")])
def test_a_stack_that_ends_elsewhere_is_not_complete(shape, name, last):
    [thread] = unwind(shape(name, flags=("-fno-omit-frame-pointer",)), "-a")
    assert not thread["complete"] and names(thread)[-1] == last


def test_a_deep_stack_is_cut_at_64_frames(shape):
    [fits], [too_deep] = unwind(shape("deep", "57")), unwind(shape("deep", "58"))
    assert (len(fits["frames"]), fits["complete"]) == (64, True)
    assert (len(too_deep["frames"]), too_deep["complete"]) == (64, False)
    assert too_deep["reads"] <= 4


def test_the_frame_pointer_is_worked_out_only_for_a_frame_of_fixed_size(shape):
    fixed = shape("fixed", flags=("-fno-omit-frame-pointer",))
    [thread] = unwind(fixed)
    assert thread["complete"] and thread["frames"] == unwind(fixed, "-a")[0]["frames"]
    growing = shape("growing")
    [thread] = unwind(growing)
    assert not thread["complete"] and names(thread)[-1] == "growing_frame"
    assert unwind(growing, "-a")[0]["complete"]


def test_forked_processes_share_their_files(shape):
    pid = shape("forks", "5")
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    threads = unwind(pid, *map(await_blocked, children))
    assert len(threads) == 6 and all(thread["complete"] for thread in threads)
    assert len({thread["debug_files_sought"] for thread in threads}) == 1


@pytest.mark.parametrize("symbol, offset, expected", [
    ("filled_table", 0, "filled_table"), ("filled_table", 0x40, "filled_table+0x40"),
    ("zeroed_table", 0xf0000, "zeroed_table+0xf0000"), ("returned", 0, "returned"), ("main", 0, None)])
def test_variables_are_named(shape, symbol, offset, expected):
    pid = shape("fixed")
    base = int(Path(f"/proc/{pid}/maps").read_text().split("-")[0], 16)
    address = int(re.search(rf"(\w+) . {symbol}\n", shell("nm", f"/proc/{pid}/exe"))[1], 16)
    assert unwind(pid, "-v", base + address + offset)[0]["variable"] == expected


def assert_lines_match(thread, debug_file):
    frames = own_frames(thread)[:3]
    assert [frame["function"] for frame in frames] == ["park", "fixed_frame", "main"]
    expected = shell("addr2line", "-e", debug_file, *(hex(frame["offset"]) for frame in frames))
    assert [f"{frame['file']}:{frame['line']}" for frame in frames] == re.findall(r"\S+:\d+", expected)


def test_lines_survive_the_deletion_of_the_program(shape, program, libc):
    pid = shape("fixed", program=program)
    program.unlink()
    assert_lines_match(unwind(pid, "-s")[0], libc("2.36", stripped=True).compile("unwind_shapes"))


@pytest.mark.parametrize("removed", [".comment", ".note.gnu.build-id"])
def test_a_linked_debug_file_is_used_unless_it_is_of_another_build(shape, program, libc, removed):
    debug = program.with_suffix(".debug")
    shell("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug)
    shell("objcopy", "--strip-all", "-R", removed, f"--add-gnu-debuglink={debug}", program)
    pid = shape("fixed", program=program)
    assert_lines_match(unwind(pid, "-s")[0], debug)
    shutil.copy(libc("2.36", stripped=True).compile("unwind_shapes", "-fno-plt"), debug)
    [thread] = unwind(pid, "-s")
    assert own_names(thread)[:3] == [None, None, "main"]
    assert not any(frame["file"] for frame in thread["frames"])


def test_the_installed_debug_file_of_libc_is_found_by_build_id(shape, tmp_path):
    shell("clang", "-O1", "-g", "-w", "-pthread", "-o", tmp_path / "unwind_shapes",
          PROGRAMS / "unwind_shapes.c")
    pid = shape("fixed", program=tmp_path / "unwind_shapes")
    [thread], [quick] = unwind(pid, "-s"), unwind(pid, "-S")
    assert "__libc_start_call_main" in names(thread)
    assert thread["frames"][0]["file"].endswith("/syscall.S") and quick["frames"][0]["file"] is None
    assert quick["frames"][1]["file"].endswith("unwind_shapes.c")


def test_symbols_in_gnu_debugdata(shape, program):
    shell("objcopy", "--only-keep-debug", "-R", ".debug_*", program, f"{program}.mini")
    shell("xz", "-0", f"{program}.mini")
    shell("objcopy", "--strip-all", "--add-section", f".gnu_debugdata={program}.mini.xz", program)
    assert own_names(unwind(shape("fixed", program=program))[0]) == ["park", "fixed_frame", "main", "_start"]


def test_garbage_on_the_stack_gives_only_frames_in_code(libc, waits):
    pid = waits(libc("2.17", True))
    threads = [thread for seed in range(1, 11) for thread in unwind(pid, "-g", seed)]
    assert {thread["complete"] for thread in threads} == {True, False}
    assert all(frame["module"] for thread in threads for frame in thread["frames"])
    assert all(names(thread)[-1] == "clone" for thread in threads
               if thread["complete"] and thread["name"] != "ready")


@pytest.mark.parametrize("rules", [
    pytest.param("0x07, 0xf0, 0xff, 0xff, 0x3f", id="register 134217712"),
    pytest.param("0x0f, 12, 0x0e, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x11, 0x7f, 0x1b", id="overflowing division"),
    pytest.param("0x0f, 3, 0x2f, 0xfd, 0xff", id="endless expression"),
    pytest.param("0x0e, 0, 0x08, 16", id="its own caller")])
def test_hostile_frame_rules_cut_the_stack(shape, rules):
    pid = shape("hostile", flags=(f'-DHOSTILE_RULES="{rules}"',))
    driver = subprocess.Popen([tool("unwind_process"), "-a", str(pid)], stdout=subprocess.PIPE)
    with driver.stdout:
        thread = json.load(driver.stdout)
    _, driver.returncode, usage = os.wait4(driver.pid, 0)
    assert driver.returncode == 0 and not thread["complete"] and names(thread)[:2] == ["syscall", "park"]
    # A child starts with its parent's peak.
    assert usage.ru_maxrss < resource.getrusage(resource.RUSAGE_SELF).ru_maxrss + (256 << 10)


def test_a_truncated_file_cuts_the_stack(shape, program):
    os.truncate(program, program.stat().st_size - 100)
    [thread] = unwind(shape("fixed", program=program), "-s")
    assert not thread["complete"] and names(thread) == ["syscall", None]
