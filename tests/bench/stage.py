"""The programs that are measured, and ways to run them on this machine."""
import contextlib
import functools
import json
import re
import subprocess
import time
from pathlib import Path

from support import Libc, tool
from support.cache import call
from support.libc import conda_client
from support.process import Family, LocalCommand

HERE = Path(__file__).parent
USAGE = HERE / "usage.py"
PYTHON = ["/usr/bin/python3", "-S"]


class Stage:
    """Everything runs on private copies of libc, so that no probe touches another process."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.old_version = "2.17" if conda_client() else "2.31"

    def _libc(self, version):
        (self.folder / version).mkdir()
        return Libc(version, self.folder / version)

    @functools.cached_property
    def old(self):
        return self._libc(self.old_version)

    @functools.cached_property
    def new(self):
        return self._libc("2.36")

    def racer(self, mode):
        return [self.old.compile("force_init_race", jemalloc=True), mode]

    @functools.cached_property
    def _script(self):
        layout = json.loads(call(tool("locate_libc"), self.old.path))
        functions = [int(start, 16) for start in re.findall(r"^(\w+) t ", call("nm", self.old.debug), re.M)]
        values = {name.upper(): max(start for start in functions if start <= value["address"])
                  if isinstance(value, dict) else value for name, value in layout.items()}
        values["LIBC"] = self.old.path
        script = self.folder / "sites.bt"
        script.write_text(re.sub(r"\b[A-Z_]{4,}\b", lambda name: str(values[name[0]]),
                                 (HERE / "sites.bt").read_text()))
        with started(["bpftrace", "-B", "line", script, "-c", words(self.racer("no-victim"))]) as proof:
            proof.wait_for_text("leak in ")
        return script

    def bpftrace(self, argv):
        """An argv that runs another under the script, which has been seen to catch a leak."""
        return ["bpftrace", self._script, "-c", words(argv)]


def words(argv):
    return " ".join(map(str, argv))


@contextlib.contextmanager
def family():
    """Gives start(argv). What it started is killed at the end, with its descendants."""
    members = Family()
    try:
        yield functools.partial(LocalCommand, members)
    finally:
        members.kill()


@contextlib.contextmanager
def started(argv, text=None, **options):
    with family() as start:
        command = start(argv, **options)
        if text:
            command.wait_for_text(text)
        yield command


def timed(argv, until=None, **options):
    """The seconds until it ends, or until it prints a line with some text; and all that it printed."""
    began, lines, seconds = time.perf_counter(), [], None
    with subprocess.Popen(list(map(str, argv)), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, errors="replace", **options) as child:
        while until and not seconds and (line := child.stdout.readline()):
            seconds = until in line and time.perf_counter() - began
            lines.append(line)
        output = "".join(lines) + child.stdout.read()
    assert seconds or not until, f"{words(argv)} did not print {until!r}:\n{output}"
    return seconds or time.perf_counter() - began, output


def steps(output):
    """The seconds that a step took, in each report of load.c."""
    return [float(number) / 1e9 for number in re.findall(r"^took (\S+)\n", output, re.M)]
