"""Processes that hang, as /proc shows them, and what findings say about them."""
import contextlib
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

from .process import wait_until

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
WAITS = {0: "read", 1: "write", 7: "poll", 9: "mmap", 23: "select", 34: "pause", 35: "sleep", 61: "wait",
         72: "fcntl", 73: "flock", 128: "sigwait", 202: "futex", 219: "restart", 230: "sleep", 232: "epoll",
         247: "wait", 270: "select", 271: "poll", 275: "splice", 281: "epoll", -1: "fault"}
# Numbers that mean nothing above, as a 32-bit program has them.
WAITS |= {3: "read", 4: "write", 114: "wait", 240: "futex"}


def threads_of(pid):
    """The /proc folders of the threads of a process and of its descendants."""
    found = []
    with contextlib.suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            found.append(thread)
            with contextlib.suppress(OSError):
                for child in (thread / "children").read_text().split():
                    found += threads_of(child)
    return found


def sleepers(pid):
    """For each thread that is off the CPU: what it waits in, and how often it has been switched out."""
    found = {}
    for thread in threads_of(pid):
        with contextlib.suppress(OSError, ValueError):
            status = (thread / "status").read_bytes()
            state = re.search(rb"^State:\t(.)", status, re.M)[1]
            if state in b"SDT":
                number = int((thread / "syscall").read_text().split()[0])
                wait = "stopped" if state == b"T" else WAITS.get(number, str(number))
                found[int(thread.name)] = wait, re.findall(rb"ctxt_switches:\t(\d+)", status)
    return found


def settle(pid, waits):
    """Returns once exactly these waits, such as "wait futex*2", have lasted from one look to the next."""
    wanted, looks = Counter(), [{}]
    for word in waits.split():
        name, _, count = word.partition("*")
        wanted[name] += int(count or 1)

    def lasting():
        looks[:] = looks[-1], sleepers(pid)
        # A thread at the gate polls, so its sleep never lasts.
        return Counter(look[0] for tid, look in looks[1].items()
                       if look[0] == "sleep" or looks[0].get(tid) == look)

    try:
        wait_until(lambda: lasting() == wanted or not threads_of(pid), interval=0.02)
    finally:
        assert threads_of(pid), f"pid {pid} ended before it reached {waits}"


def patched_bytes(pid, library):
    """How many bytes of the library's code differ between the process and the file."""
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        span, access, offset, *_, path = line.split()
        if path == str(library) and "x" in access:
            start, end = (int(address, 16) for address in span.split("-"))
            with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
                mapped = os.pread(memory.fileno(), end - start, start)
            stored = library.read_bytes()[int(offset, 16):]
            return 0 if stored.startswith(mapped) else sum(a != b for a, b in zip(mapped, stored))
    raise AssertionError(f"{library} is not mapped")


class Target:
    """A started program. If it is gated, it goes only so far until open_gate()."""

    def __init__(self, command, gate, pid=None):
        self.command, self.gate, self.pid = command, gate, pid or command.pid

    @property
    def pids(self):
        """Its own, and then its descendants'."""
        return list(dict.fromkeys(int(thread.parts[2]) for thread in threads_of(self.pid)))

    def settle(self, waits):
        try:
            settle(self.pid, waits)
        except AssertionError as error:
            raise AssertionError(f"not in {waits}, but {sleepers(self.pid)}: {self.command!r}") from error
        return self

    def open_gate(self):
        self.gate.touch()
        return self


def nodes_of(finding, **fields):
    """The nodes of a finding's chain that have these fields, each once."""
    nodes = {(node["type"], node["name"]): node for link in finding["chain"]
             for node in (link["from"], link["to"])}
    return [node for node in nodes.values() if fields.items() <= node.items()]


def frames(finding):
    return [frame for node in nodes_of(finding) for frame in node.get("stack", [])]


def functions(finding):
    """The names in all its stacks, as one text."""
    return " ".join(frame["name"] for frame in frames(finding))


def only_finding(result, kind, certainty="proven"):
    """Asserts that a finished check found this and nothing else, and exited accordingly."""
    assert [(found["kind"], found["certainty"]) for found in result.findings] == [(kind, certainty)], result
    assert result.status == (2 if certainty == "proven" else 1), result
    return result.findings[0]


def assert_clean(result):
    """Nothing was found, and not for want of looking."""
    assert (result.findings, result.status) == ([], 0), result
    assert result.records[-1]["type"] == "summary" and result.records[-1]["complete"], result


def assert_found_or_blind(result):
    """A finished check gave a finding, or else a blind gap with its remedy, and exited accordingly."""
    if result.findings:
        assert result.status in (1, 2), result
    else:
        assert result.status == 3 and result.select("coverage", blind=True, remedy=bool), result
        assert result.select("summary", complete=False), result


def unblock(finding, target, **options):
    """Runs the printed way out, once sure that it signals only the test's own processes."""
    line = re.fullmatch(r"kill(?: -\w+)?((?: \d+)+) *(#[^\n]*)?", finding["unblock"])
    assert line and set(map(int, line[1].split())) <= set(target.pids), finding["unblock"]
    subprocess.run(["sh", "-c", finding["unblock"]], check=True, **options)
