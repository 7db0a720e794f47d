"""Fixtures for scenarios about processes on this machine."""
import itertools
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support import HANGSNOOP, PROGRAMS
from support.hangs import AS_NOBODY, Target


@pytest.fixture
def target(start, tmp_path):
    """target(argv, "wait futex*2") is a program whose threads have come to rest in those system calls."""
    numbers = itertools.count()

    def start_target(argv, waits=None, gated=False, env=(), cwd=tmp_path):
        gate = tmp_path / f"gate{next(numbers)}"
        environment = {"PATH": os.environ["PATH"], **dict(env), **({"GATE": str(gate)} if gated else {})}
        started = Target(start(argv, cwd=cwd, env=environment), gate)
        return started.settle(waits) if waits else started

    return start_target


@pytest.fixture
def program(libc):
    """program("mutex_ring 5") is the argv of that program, on a private glibc: Debian 12's, or `on`."""
    def argv(line, on=None):
        name, *arguments = line.split()
        if name.endswith(".py"):
            return ["/usr/bin/python3", PROGRAMS / name, *arguments]
        flags = ["-fopenmp"] if name.startswith("openmp") else []
        return [(on or libc("2.36")).compile(name, *flags, jemalloc=name.endswith("init_race")), *arguments]

    return argv


@pytest.fixture
def check(hangsnoop):
    """check(target, *options) is a finished `check --json` of it."""
    return lambda subject, *options: hangsnoop("check", "--json", "--pid", subject.pid, *options)


@pytest.fixture
def ring(target, program):
    """Two threads that are deadlocked on two mutexes."""
    return target(program("mutex_ring"), "futex*3")


@pytest.fixture
def open_folder():
    """Unlike tmp_path, a folder that any user can reach."""
    with tempfile.TemporaryDirectory(prefix="hangsnoop-", dir="/var/tmp") as folder:
        os.chown(folder, 65534, 65534)
        yield Path(folder)


@pytest.fixture
def unprivileged(run, open_folder):
    """Like the hangsnoop fixture, without root."""
    copy = shutil.copy(HANGSNOOP, open_folder)
    return lambda *arguments: run([*AS_NOBODY, copy, *arguments], cwd=open_folder)


@pytest.fixture
def without_bpf(program):
    """The start of an argv that runs hangsnoop where bpf() and perf_event_open() fail."""
    return [*program("without_bpf"), HANGSNOOP]


@pytest.fixture
def why(hangsnoop):
    """why(target, *options) asks each time that it is called."""
    return lambda subject, *options: lambda: hangsnoop("why", "--json", subject.pid, *options)


@pytest.fixture
def judge(check):
    """judge(target) is like why(), for a `check` that suspects a wait of any age."""
    return lambda subject, *options: lambda: check(subject, "--min-age", "0s", *options)
