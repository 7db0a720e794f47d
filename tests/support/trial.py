"""Holds what `check` says of a planned program against what the kernel then does with it."""
import contextlib
import mmap
import os
import signal
import struct
import subprocess
from collections import namedtuple

from .hangs import sleepers, threads_of
from .process import wait_until

Thread = namedtuple("Thread", "pid tid is_waiting has_ended")
HEADER = struct.Struct("3i")  # arrivals, gate_is_open, ticking


def is_dead(thread):
    try:
        return b") Z " in (thread / "stat").read_bytes()
    except OSError:
        return True


class Trial:
    """A running plan. Its timers are an hour off, and the test stands in for them with their signals."""

    def __init__(self, plan, puppet, spawn, folder):
        self.plan, path = plan, folder / str(plan.seed)
        path.write_bytes(bytes(4096))
        with path.open("r+b") as file:
            self._board = mmap.mmap(file.fileno(), 0)
        self._top = spawn([puppet, path, *plan.steps], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        self.pid, self.findings, self._ticks, self._sleepers = self._top.pid, [], 0, {}

    @property
    def threads(self):
        return [Thread(*struct.unpack_from("4i", self._board, HEADER.size + 16 * number))
                for number in self.plan.threads]

    def _is_at_rest(self):
        """Two looks that agree, with nobody awake: nothing is left that could wake anybody."""
        first = self._sleepers = sleepers(self.pid)
        return all(int(thread.name) in first or is_dead(thread) for thread in threads_of(self.pid)) and \
            "sleep" not in {wait for wait, _ in first.values()} and first == sleepers(self.pid)

    def settle(self):
        wait_until(lambda: all(thread.is_waiting for thread in self.threads) and
                   HEADER.unpack_from(self._board)[2] == 0 and self._is_at_rest(),
                   what=self.plan, interval=0.002)
        return self

    def _signal(self, targets):
        """Returns how many were still there. The pid of one that has been reaped may be somebody else's."""
        alive = targets and {int(thread.parts[2]) for thread in threads_of(self.pid) if not is_dead(thread)}
        pids = [(self.threads[self.plan.homes.index(process)].pid, number) for process, number in targets]
        for pid, number in pids:
            if pid in alive:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)
        return sum(pid in alive for pid, _ in pids)

    def start_ticks(self):
        started = self._signal([(process, signal.SIGALRM) for process in self.plan.ticking])
        wait_until(lambda: HEADER.unpack_from(self._board)[2].bit_count() == started,
                   what=self.plan, interval=0.002)

    def stop_ticks(self):
        """Each ticking process lets go of what it has, as it stops."""
        struct.pack_into("i", self._board, 4, 1)
        self.settle()

    def open_gate(self):
        self.stop_ticks()
        self._signal(self.plan.handled)
        self._top.stdin.close()

    def let_timers_kill(self):
        self._signal(self.plan.fatal)

    def waiting(self):
        """The threads whose wait had not ended at the last settle(), by itself or with their process. One
        more walk of the tree could miss a process whose parent is exiting."""
        return {thread.tid: thread for thread in self.threads
                if not thread.has_ended and thread.tid in self._sleepers}

    def close(self):
        self._top.stdin.close()
        os.killpg(self.pid, signal.SIGKILL)
        self._top.wait()
        self._board.close()


def promised_stuck(finding, threads, with_victims):
    """The tids that a finding vouches for: its cause, and each victim that leads there by no guess."""
    def tids(node):
        if node["type"] == "thread":
            return {node.get("tid")}
        return {thread.tid for thread in threads if node["type"] == "process" and thread.pid == node["pid"]}

    sure = {link["from"]["name"]: link["from"] for link in finding["chain"] if not link["victim"]}
    for link in finding["chain"]:
        is_own_thread = link["from"]["type"] == "process" and link["from"]["pid"] == link["to"].get("pid")
        if with_victims and link["victim"] and not link["guessed"] and link["to"]["name"] in sure \
                and not is_own_thread:
            sure[link["from"]["name"]] = link["from"]
    return set().union(*map(tids, sure.values())) & {thread.tid for thread in threads}
