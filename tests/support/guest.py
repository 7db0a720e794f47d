"""A Debian guest with systemd as PID 1."""
import io
import re
import shlex
import tarfile
import tempfile
import textwrap
import time
from pathlib import Path

from .cache import call
from .machine import resume
from .paths import ROOT
from .process import PATIENCE, wait_until
from .processors import X86_64

HANGSNOOP = "/opt/hangsnoop/hangsnoop"
SYSTEMD_VERSIONS = {"bullseye": 247, "bookworm": 252, "trixie": 257}


def command_line(*words):
    return "exec " + shlex.join(map(str, words))


def with_libraries(program, folder):
    """The program, and the files in the folder that it needs."""
    needed = [folder / name for name in re.findall(r"\(NEEDED\).*\[(.*)]", call("readelf", "-d", program))]
    return {program}.union(*(with_libraries(path, folder) for path in needed if path.exists()))


class Guest:
    """Has its processor's dist folder as /opt/hangsnoop, and on its PATH. Also a context manager."""

    def __init__(self, suite="bookworm", packages=(), memory=1024, dist=True, hardware=(), processor=X86_64):
        self.suite, self.systemd_version, self.processor = suite, SYSTEMD_VERSIONS[suite], processor
        self._machine = resume(suite, packages, memory, hardware, processor)
        self._set_clock()
        if dist and (processor.output / "dist").exists():
            self.push(processor.output / "dist", "/opt/hangsnoop")
            self.run(f"ln -s {HANGSNOOP} /usr/local/bin/")

    def _set_clock(self):
        # The first command is slow, so it must not come between reading the time and setting it.
        self.run(":")
        self._machine.link.send(b"t", 0, b"%f" % time.time())
        self.run(":")

    def checkpoint(self):
        """Makes the present state the one that reset returns to. No command may be running."""
        self._machine.checkpoint()

    def pause(self):
        """Keeps what a test left running off the CPU until reset."""
        self._machine.ask("stop")

    def reset(self):
        """Rolls memory and disk back, whatever was done to them."""
        self._machine.roll_back()
        self._set_clock()

    def power_off(self):
        """Begins a shutdown. Commands keep working until systemd has stopped its last unit."""
        self._machine.outlive_power_off()
        self.spawn("systemctl poweroff --no-block")

    def wait_until_off(self):
        self._machine.wait_until_off()

    def boot_again(self):
        """Waits for the end of the shutdown, and for a new boot. That boot empties multi-user.target.wants/
        in /etc, and /var/log/journal on the root file system."""
        self._machine.boot_again()
        self.run("systemctl is-system-running --wait", check=False)

    @property
    def console(self):
        return self._machine.console

    def spawn(self, script, stdin=b""):
        """Starts a bash script as root. Begin it with `exec` to signal the program and not the shell."""
        command = self._machine.link.start(script, stdin.encode() if isinstance(stdin, str) else stdin)
        wait_until(lambda: command.pid or command.status is not None, what=script, interval=0.005)
        return command

    def run(self, script, check=True, timeout=PATIENCE, stdin=b""):
        command = self.spawn(script, stdin).wait(timeout)
        assert not check or command.status == 0, command
        return command

    def wait_until(self, script, timeout=PATIENCE):
        """Waits for a script to succeed."""
        wait_until(lambda: self.run(script, check=False).status == 0, timeout, script, interval=0.2)

    def _unpack(self, fill):
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w", format=tarfile.GNU_FORMAT) as tar:
            fill(tar)
        self.run("tar -xmf - -C / --no-same-owner --keep-directory-symlink", stdin=archive.getvalue())

    def write_files(self, files, mode=None):
        """Writes {path: text or bytes} as given. A file that starts with #! is made executable."""
        def fill(tar):
            for path, content in files.items():
                data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
                entry = tarfile.TarInfo(str(path).lstrip("/"))
                entry.size, entry.mode = len(data), mode or (0o755 if data.startswith(b"#!") else 0o644)
                tar.addfile(entry, io.BytesIO(data))

        self._unpack(fill)

    def write(self, path, content, mode=None):
        self.write_files({path: content}, mode)

    def read(self, path):
        return bytes(self.run(command_line("cat", path)).output)

    def push(self, local, remote=None):
        """Copies a file or folder, by default to the same path. Returns the path in the guest."""
        remote = str(remote or local)
        self._unpack(lambda tar: tar.add(Path(local).resolve(), remote.lstrip("/")))
        return remote

    def push_program(self, program):
        """Copies what Libc.compile made, with its private libraries, to the same paths."""
        folder = Path(program).parents[1]
        paths = {folder / self.processor.loader, *with_libraries(Path(program), folder)}
        paths |= {path.resolve() for path in paths}
        self._unpack(lambda tar: [tar.add(path, str(path).lstrip("/")) for path in paths])
        return str(program)

    def push_tool(self, program):
        """Copies a built program, such as tool("NAME"), with its libraries. Returns its path."""
        name = Path(program).name
        with tempfile.TemporaryDirectory() as folder:
            call("make", "-C", ROOT, f"ARCH={self.processor.name}", "bundle", f"PROGRAM={program}",
                 f"FOLDER={folder}/{name}")
            return self.push(f"{folder}/{name}", f"/opt/{name}") + f"/{name}"

    def units(self, units):
        """Installs {name: text}, drop-ins too, without the text's common indent, and reloads systemd."""
        self.write_files({f"/etc/systemd/system/{name}": textwrap.dedent(text)
                          for name, text in units.items()})
        self.run("systemctl daemon-reload")

    def hangsnoop(self, *arguments, timeout=PATIENCE, under=()):
        """`under` is the start of a command that runs it, such as unshare's."""
        return self.run(command_line(*under, HANGSNOOP, *arguments), check=False, timeout=timeout)

    def watch(self, *arguments, ready=True, under=()):
        """Starts `watch --json` and, unless told not to, waits for its probes."""
        command = self.spawn(command_line(*under, HANGSNOOP, "watch", "--json", *arguments))
        if ready:
            command.wait_for("ready")
        return command

    def close(self):
        self._machine.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def __repr__(self):
        return f"{self.suite}{self.processor.suffix} guest"
