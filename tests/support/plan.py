"""Seeded plans for tests/programs/puppet.c: a few processes and threads that wait for each other at random.

Processes, threads, mutexes and files are numbers. Pipe N has the read end 2N and the write end 2N+1.

    fork:PARENT,CHILD           thread:PROCESS,THREAD       adopt:PROCESS (it is a subreaper)
    pipe:PIPE,IS_FULL           hold:PROCESS,END            post:PROCESS,END (in flight to it)
    hide:THREAD,END (only in that thread's own table)       own:THREAD,MUTEX
    lock:PROCESS,SLOT,FILE,KIND,IS_EXCLUSIVE,START,HOW_KEPT,ALSO_POSTED_TO
    catch:PROCESS,SIGNAL,RESTARTS,JUMPS_OUT                 timer:PROCESS,SIGNAL,LATER_BY
    tick:PROCESS (a handler at 1 kHz)                       cancel:THREAD,OTHER (when its own wait ends)
    socket:PIPE,IS_TCP (the pipe is a pair of sockets)      bystander:PROCESS,HAS_TIMEOUT (it only idles)
    wait-CALL:THREAD,...        the one wait of each thread; see the methods below
"""
import random
from select import POLLIN, POLLOUT, POLLPRI, POLLRDNORM, POLLWRNORM
from signal import SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH

FLOCK, POSIX, OFD = range(3)
PRIVATE, INHERITED, MAPPED = range(3)
WAYS_TO_KEEP = [PRIVATE] * 8 + [INHERITED] * 3 + [MAPPED]
MOST_PIPES = 15


class Plan:
    def __init__(self, seed, plain=False):
        """A plain plan has no sockets and no bystanders."""
        self.seed, self.random, self.steps = seed, random.Random(seed), []
        # (process, signal): what goes on by itself or is ordinary input, and what a timer kills with.
        self.handled, self.fatal, self.ticking = [], [], []
        self.pipes = self.locks = 0
        self.spliced = set()
        count = self.random.randint(1, 5)
        self.parents = [None] + [self.random.randrange(child) for child in range(1, count)]
        self.processes = range(len(self.parents))
        self.homes = [home for home in self.processes for _ in range(self.random.choice([1, 1, 1, 2, 3]))]
        self.threads = range(len(self.homes))
        self.sleeper, self.joined = self.random.choice(self.threads), set()
        for child in self.processes[1:]:
            self.add("fork", self.parents[child], child)
        for thread in self.threads:
            self.add("thread", self.homes[thread], thread)
        for thread in self.threads:
            self.plan_wait(thread)
        for process in self.processes:
            self.plan_signals(process)
        if not plain:
            self.plan_sockets()
            self.plan_bystanders()

    def add(self, name, *numbers):
        self.steps.append(f"{name}:{','.join(str(int(number)) for number in numbers)}")

    def chance(self, share):
        return self.random.random() < share

    def siblings(self, thread):
        home = self.homes[thread]
        return [other for other in self.threads if other != thread and self.homes[other] == home]

    def somebody(self, thread):
        """A process, which is seldom the thread's own."""
        others = [process for process in self.processes if process != self.homes[thread]]
        return self.random.choice(others) if others and self.chance(0.9) else self.homes[thread]

    def plan_wait(self, thread):
        if thread == self.sleeper:
            self.add("wait-gate", thread, self.chance(0.3))
            for other in self.siblings(thread):
                if self.chance(0.15):
                    self.add("cancel", thread, other)
            return
        ways = [self.read_or_write, self.poll, self.splice, self.mutex, self.join, self.child, self.file_lock]
        while not self.random.choices(ways, [4, 5, 1, 3, 2, 5, 4])[0](thread):
            pass

    def pipe_end(self, thread, writes, blocks=True):
        """A new pipe, of which the thread's process has this end, and others the other."""
        end, self.pipes = 2 * self.pipes + writes, self.pipes + 1
        self.add("pipe", end // 2, writes == blocks)
        self.add("hold", self.homes[thread], end)
        for _ in range(self.random.choice([1, 1, 1, 2])):
            self.add("hold", self.somebody(thread), end ^ 1)
        home = self.homes[self.sleeper]
        if self.chance(0.1):
            self.add("post", self.random.choice([home, self.somebody(thread)]), end ^ 1)
        elif self.chance(0.1) and home != self.homes[thread] and self.homes.index(home) != self.sleeper \
                and not any(step.startswith("hide") for step in self.steps):
            self.add("hold", home, end ^ 1)
            self.add("hide", self.sleeper, end ^ 1)
        return end

    def has_pipes_left(self, count):
        return self.pipes + count <= MOST_PIPES

    def read_or_write(self, thread):
        writes = self.chance(0.4)
        if self.has_pipes_left(1):
            self.add("wait-write" if writes else "wait-read", thread, self.pipe_end(thread, writes))
            return True

    def poll(self, thread):
        call, numbers = self.random.choice(["poll", "ppoll", "select", "epoll"]), []
        if not self.has_pipes_left(2):
            return False
        for _ in range(self.random.choice([1, 1, 2])):
            writes = self.chance(0.4)
            usual = [POLLOUT, POLLWRNORM, POLLIN] if writes else [POLLIN, POLLRDNORM, POLLIN | POLLOUT]
            events = self.random.choice(usual * 4 + [0, 0, POLLPRI])
            # select() has only one set for it here, and would never wake a reader that is in the write set.
            events = POLLIN if call == "select" and not writes and events & POLLOUT else events
            numbers += [self.pipe_end(thread, writes), events]
        self.add(f"wait-{call}", thread, *numbers)
        return True

    def splice(self, thread):
        for_input = self.chance(0.5)
        if self.has_pipes_left(2):
            self.spliced |= {self.pipes, self.pipes + 1}
            self.add("wait-splice", thread, self.pipe_end(thread, False, for_input),
                     self.pipe_end(thread, True, not for_input))
            return True

    def mutex(self, thread):
        if self.siblings(thread) or self.chance(0.2):
            self.add("own", self.random.choice(self.siblings(thread) * 8 + [thread]), thread)
            self.add("wait-mutex", thread, thread)
            return True

    def join(self, thread):
        # glibc refuses two threads that join each other, and a second joiner.
        free = [other for other in self.siblings(thread) if other not in self.joined and other > thread]
        if free:
            self.joined.add(other := self.random.choice(free))
            self.add("wait-join", thread, other)
            return True

    def child(self, thread):
        children = [child for child in self.processes if self.parents[child] == self.homes[thread]]
        if children:
            self.add("wait-child", thread, self.random.choice(children + [-1]))
            if self.chance(0.2):
                self.add("adopt", self.homes[thread])
            return True

    def add_lock(self, process, file, kind, exclusive, kept):
        posted_to = self.random.choice(self.processes) if self.chance(0.1) else -1
        start = self.random.randint(0, 1)
        self.add("lock", process, self.locks, file, kind, exclusive, start, kept, posted_to)
        self.locks += 1
        return self.locks - 1

    def file_lock(self, thread):
        kind = self.random.choice([FLOCK, POSIX, OFD])
        readers, own = self.random.choice([0, 0, 1, 2]), -1
        if self.locks > 24:
            return False
        for _ in range(readers or 1):
            held_as = kind if kind == FLOCK else self.random.choice([POSIX, OFD])
            kept = PRIVATE if held_as == POSIX else self.random.choice(WAYS_TO_KEEP)
            self.add_lock(self.somebody(thread), thread, held_as, not readers, kept)
        # It upgrades a lock that it has, or that it shares with its parent.
        if readers and self.chance(0.6):
            home, parent = self.homes[thread], self.parents[self.homes[thread]]
            own = self.add_lock(parent if parent is not None and kind != POSIX and self.chance(0.4) else home,
                                thread, kind, False, INHERITED)
        exclusive = readers or self.chance(0.7)
        self.add("wait-lock", thread, thread, kind, exclusive, self.random.randint(0, 1), own)
        return True

    def plan_signals(self, process):
        if self.chance(0.03):
            self.add("tick", process)
            self.ticking.append(process)
            return
        if self.chance(0.15):
            self.add("catch", process, SIGCHLD, self.chance(0.5), False)
        if self.chance(0.06):
            self.handled.append((process, number := self.random.choice([SIGUSR1, SIGHUP, SIGWINCH])))
            self.add("catch", process, number, self.chance(0.5), False)
        # Nobody sends this one: to do so would be stepping in.
        if self.chance(0.1):
            self.add("catch", process, SIGINT, False, True)
        timers = self.random.choice([0] * 12 + [1, 1, 2])
        for number in self.random.sample([SIGALRM, SIGUSR2, SIGTERM], timers):
            self.add("timer", process, number, self.random.randint(1, 100))
            if self.chance(0.6):
                self.add("catch", process, number, self.chance(0.5), self.chance(0.3))
                self.handled.append((process, number))
            else:
                self.fatal.append((process, number))

    def has(self, name):
        return any(step.startswith(f"{name}:") for step in self.steps)

    def plan_sockets(self):
        share = self.random.choice([0, 0.5, 1])
        for pipe in range(self.pipes):
            if pipe not in self.spliced and self.chance(share):
                self.add("socket", pipe, self.chance(0.5))

    def plan_bystanders(self):
        share = self.random.choice([0, 0, 0.5, 1])
        for process in self.processes:
            if self.chance(share):
                self.add("bystander", process, self.chance(0.5))

    def __repr__(self):
        return f"seed {self.seed}: {' '.join(self.steps)}"
