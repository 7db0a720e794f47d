"""Stacks, spins and pointers on arm64. The programs sign their return addresses."""
import json

import pytest

from support import ARM64, LIBC_VERSIONS, ROOT
from support.answers import story
from support.cache import call
from support.guest import command_line
from support.hangs import assert_clean, functions, only_finding
from test_unwind import WAITS, assert_waits_are_named, by_name, names, own_names

thorough = pytest.mark.thorough


@pytest.fixture
def unwind(guest):
    path = ARM64.output / "tests/tools/unwind_process"
    call("make", "-C", ROOT, "ARCH=arm64", path.relative_to(ROOT))
    driver = guest.push_tool(path)
    return lambda pid, *options: [json.loads(line) for line in
                                  guest.run(command_line(driver, *options, pid)).stdout.splitlines()]


@pytest.fixture
def waits(guest, libc):
    def start(version):
        program = guest.push_program(libc(version, stripped=True).compile("unwind_waits"))
        pid = guest.spawn(f"mkfifo /run/fifo; exec {program} /run/fifo").pid
        guest.wait_until(f"grep -q ready /proc/{pid}/comm && grep -qE 'poll|suspend' /proc/{pid}/stack")
        return pid

    return start


@pytest.mark.parametrize("version", [pytest.param(version, marks=[thorough] * (version != "2.17"))
                                     for version in LIBC_VERSIONS if version != "2.12"])
def test_every_wait_is_unwound_to_the_end(waits, unwind, version):
    pid = waits(version)
    partial, full = by_name(unwind(pid)), by_name(unwind(pid, "-a"))
    assert_waits_are_named(full)
    for name, function in WAITS.items():
        # /proc lacks the link register. That may leave out a frame or cut the stack short, but adds none.
        frames = iter(full[name]["frames"])
        assert all(frame in frames for frame in partial[name]["frames"] if not frame["tail_call"])
        assert function in names(partial[name]) and partial[name]["complete"] or name == "on_dlopen"


def test_stacks_of_every_shape(guest, libc, unwind):
    def start(shape, *flags):
        program = guest.push_program(libc("2.36").compile("unwind_shapes", *flags))
        pid = guest.spawn(f"exec {program} {shape}").pid
        guest.wait_until(f"grep -q '^73 ' /proc/{pid}/syscall")
        return pid

    for options in [], ["-a"]:
        [nested] = unwind(start("signals"), *options)
        assert nested["complete"] and own_names(nested) == ["park", "handler", "handler", "main", "_start"]
    [faulted] = unwind(start("vdso"), "-a")
    assert faulted["complete"] and {"__kernel_gettimeofday", "main"} <= set(names(faulted))
    [other_key] = unwind(start("growing", "-mbranch-protection=bti+pac-ret+leaf+b-key"), "-a")
    assert other_key["complete"] and own_names(other_key) == ["park", "growing_frame", "main", "_start"]
    [bare] = unwind(start("bare"), "-a")
    assert not bare["complete"] and names(bare)[-1] == "without_frame_information"


@thorough
@pytest.mark.parametrize("version", ["2.17", "2.36"])
def test_garbage_on_the_stack_gives_only_frames_in_code(waits, unwind, version):
    pid = waits(version)
    threads = [thread for seed in range(1, 6) for thread in unwind(pid, "-g", seed)]
    assert {thread["complete"] for thread in threads} == {True, False}
    # The garbage spoils the vDSO too, which is read from memory and holds that thread's signal frame.
    assert all(frame["module"] for thread in threads for frame in thread["frames"]
               if thread["name"] != "in_arena")


def test_a_mutex_behind_a_tagged_pointer(guest, libc):
    pid = guest.spawn(f"exec {guest.push_program(libc('2.36').compile('tagged_relock'))}").pid
    guest.wait_until(f"grep -q '^98 0x2a' /proc/{pid}/syscall")
    finding = only_finding(guest.hangsnoop("check", "--json", "--pid", pid), "self-deadlock")
    assert "tagged_lock" in story(finding)


@thorough
@pytest.mark.parametrize("atomics", ["-mno-outline-atomics", "-moutline-atomics", "-march=armv8.1-a"])
def test_a_spin_on_an_inherited_lock_is_told_from_its_look_alikes(guest, libc, wait_until, atomics):
    program = guest.push_program(libc("2.36").compile("fork_and_spin", atomics))
    spins = ["pthread", "pure", "yield", "nap", "futex", "trylock"]
    for mode in [*spins, "compute", "flag", "tick", "count", "check", "shared"]:
        parent = guest.spawn(f"exec {program} {mode}")
        child = int(wait_until(lambda: parent.stdout))
        guest.wait_until(f"test $(ps -o etimes= {child}) -ge 1")  # a younger child is not sampled
        result = guest.hangsnoop("check", "--json", "--min-age=0s", "--pid", parent.pid)
        if mode in spins:
            assert f"by_{mode}" in functions(only_finding(result, "inherited-lock", "suspected"))
        else:
            assert_clean(result)
        guest.run(f"kill -KILL {child}")
