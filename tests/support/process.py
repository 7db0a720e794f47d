"""Commands and their output, the same on this machine and in a guest."""
import contextlib
import fcntl
import json
import os
import resource
import secrets
import signal
import subprocess
import threading
import time

PATIENCE = 120
RLIMIT_LOCKS = 10
# Held while this process itself bears a family's mark.
marking = threading.Lock()


def wait_until(predicate, timeout=PATIENCE, what=None, interval=0.05):
    """Returns the first true value of predicate()."""
    deadline = time.monotonic() + timeout
    while not (value := predicate()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what or predicate}")
        time.sleep(interval)
    return value


class Command:
    """A running or finished command. status is None while it runs, and -N after signal N."""

    def __init__(self, name):
        self.name, self.pid, self.status = name, None, None
        self.output, self.errors = bytearray(), bytearray()

    def send_signal(self, number):
        raise NotImplementedError

    @property
    def stdout(self):
        return self.output.decode(errors="replace")

    @property
    def stderr(self):
        return self.errors.decode(errors="replace")

    @property
    def records(self):
        """The whole lines printed so far, as JSON."""
        try:
            return [json.loads(line.decode()) for line in bytes(self.output).split(b"\n")[:-1]]
        except ValueError as error:
            raise AssertionError(f"not JSON Lines ({error}): {self!r}") from None

    def select(self, type, **fields):
        """The records of a type with these fields. A field may be given as a predicate."""
        def matches(record, name, wanted):
            return name in record and (wanted(record[name]) if callable(wanted) else record[name] == wanted)

        return [record for record in self.records if record.get("type") == type
                and all(matches(record, name, wanted) for name, wanted in fields.items())]

    @property
    def findings(self):
        return self.select("finding")

    def _wait(self, look, timeout, what):
        try:
            wait_until(lambda: self.status is not None or look(), timeout, interval=0.02)
        except AssertionError:
            raise AssertionError(f"waited {timeout} s for {what}: {self!r}") from None
        found = look()
        assert found, f"ended without {what}: {self!r}"
        return found

    def wait_for(self, type, timeout=PATIENCE, **fields):
        """The first matching record, printed already or yet to come."""
        return self._wait(lambda: self.select(type, **fields), timeout, f"a {type} record {fields}")[0]

    def wait_for_text(self, text, timeout=PATIENCE):
        self._wait(lambda: text in self.stdout or text in self.stderr, timeout, repr(text))

    def wait(self, timeout=PATIENCE):
        self._wait(lambda: self.status is not None, timeout, "its end")
        return self

    def stop(self, number=signal.SIGTERM):
        if self.status is None:
            self.send_signal(number)
        return self.wait()

    def __repr__(self):
        return f"{self.name} (status {self.status})\nstdout: {self.stdout[-8000:]}\n" \
               f"stderr: {self.stderr[-8000:]}"


class Family:
    """The processes that a test started, and their descendants.

    They are known by a random soft limit on file locks. The kernel ignores that limit, and it is
    inherited through setsid, a cleared environment and the death of a parent.
    """

    def __init__(self):
        self._mark = (secrets.randbits(62), resource.getrlimit(RLIMIT_LOCKS)[1])
        self._children = []

    def spawn(self, argv, **options):
        options = {"stdin": subprocess.DEVNULL, "start_new_session": True, **options}
        with marking:
            ours = resource.prlimit(0, RLIMIT_LOCKS, self._mark)
            try:
                child = subprocess.Popen([str(word) for word in argv], **options)
            finally:
                resource.prlimit(0, RLIMIT_LOCKS, ours)
        self._children.append(child)
        return child

    def _is_member(self, pid):
        try:
            return resource.prlimit(pid, RLIMIT_LOCKS) == self._mark
        except OSError:
            return False

    def _members(self):
        with marking:
            return {pid for pid in map(int, filter(str.isdigit, os.listdir("/proc"))) if self._is_member(pid)}

    def kill(self):
        for child in self._children:
            if child.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
        killed = set()
        while self._children and (alive := self._members() - killed):
            for pid in alive:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            killed |= alive
        for child in self._children:
            child.wait(PATIENCE)


class LocalCommand(Command):
    """Output goes to files, so that neither a full pipe nor a descendant can hold anything up."""

    def __init__(self, family, argv, **options):
        super().__init__(" ".join(map(str, argv)))
        files = [os.memfd_create(name) for name in ("stdout", "stderr")]
        for file in files:
            fcntl.fcntl(file, fcntl.F_SETFL, os.O_APPEND)
        self._child = family.spawn(argv, **{"stdout": files[0], "stderr": files[1], **options})
        self.pid = self._child.pid
        threading.Thread(target=self._follow, args=files, daemon=True).start()

    def _follow(self, *files):
        status = None
        while status is None:
            time.sleep(0.01)
            status = self._child.poll()
            for file, kept in zip(files, (self.output, self.errors)):
                while data := os.pread(file, 1 << 20, len(kept)):
                    kept += data
        for file in files:
            os.close(file)
        self.status = status

    def send_signal(self, number):
        self._child.send_signal(number)
