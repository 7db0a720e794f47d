"""record.py CHECKOUT FOLDER: has the release in CHECKOUT examine real hangs in a guest.

FOLDER gets its evidence, its state file, and what it printed. Run it as root, with PYTHONPATH=tests."""
import re
import shlex
import sys
import tempfile
import time
from pathlib import Path

import hangs
from support import PROGRAMS, ROOT, Guest, Libc
from support.cache import call
from support.stage import stage

RELEASE = "/opt/release/hangsnoop"
COMPILERS = {"musl": ["musl-gcc", "-static"],
             "32-bit": ["gcc", "-m32", "-static", "-idirafter", "/usr/include/x86_64-linux-gnu"]}
# Keeps the checkout's path out of the stacks.
RELATIVE_PATHS = f"-ffile-prefix-map={ROOT}/="
FORMATS = {"json": "jsonl", "text": "txt"}
# One hang of processes and one of jobs also keep their graph and their page.
DRAWN = {"force-init-race-victim-2.17-watch": ("dot", "html"), "unit-flock": ("dot", "html")}


def sample_name(line):
    return re.sub(r"[ _@]+", "-", line)


class Recorder:
    def __init__(self, guest, scratch, folder):
        self.guest, self.scratch, self.folder, self.libcs = guest, scratch, folder, {}

    def libc(self, version):
        if version not in self.libcs:
            (self.scratch / version).mkdir()
            self.libcs[version] = Libc(version, self.scratch / version)
        return self.libcs[version]

    def install(self, line):
        """Returns the command line that runs it in the guest."""
        words, _, variant = line.partition(" @")
        name, *arguments = words.split()
        if variant in COMPILERS:
            program = self.scratch / f"{name}-{variant}"
            call(*COMPILERS[variant], "-O1", "-pthread", "-o", program, PROGRAMS / f"{name}.c")
            return shlex.join([self.guest.push(program), *arguments])
        flags = [RELATIVE_PATHS, *(["-fopenmp"] if name.startswith("openmp") else [])]
        program = self.libc(variant or "2.36").compile(name, *flags, jemalloc=name.endswith("init_race"))
        return shlex.join([self.guest.push_program(program), *arguments])

    def keep(self, name, evidence):
        (self.folder / f"{name}.json").write_bytes(self.guest.read(evidence))
        for form in (*FORMATS, *DRAWN.get(name, ())):
            printed = self.guest.run(f"{RELEASE} report --format {form} {evidence}", check=False)
            (self.folder / f"{name}.{FORMATS.get(form, form)}").write_bytes(printed.output)
        print(name, printed.status, flush=True)

    def check(self, name, scope, under=""):
        self.guest.run(f"rm -f /run/e; {under} {RELEASE} check --min-age 0s --timeout 100s --evidence /run/e "
                       f"{scope}", check=False)
        self.keep(name, "/run/e")

    def start(self, command):
        return self.guest.spawn(f"cd $(mktemp -d); exec {command}").pid

    def record_processes(self):
        self.guest.write_files({f"/opt/{name}": text for name, text in hangs.SCRIPTS.items()})
        commands = {line: self.install(line) for line in hangs.PROGRAMS}
        commands |= {name: f"/opt/{name}" for name in hangs.SCRIPTS}
        pids = {line: self.start(command) for line, command in commands.items()}
        without_bpf = self.install("without_bpf")
        time.sleep(20)
        for line, pid in pids.items():
            self.check(sample_name(line), f"--pid {pid}")
        for line in hangs.WITHOUT_BPF:
            self.check(sample_name(f"{line} without-bpf"), f"--pid {pids[line]}", without_bpf)
        self.check("unreadable", f"--pid {pids['relock 3600']}", "setpriv --bounding-set=-sys_ptrace "
                   "--inh-caps=-all --regid=1 --clear-groups")
        self.guest.run(f"mkdir /sys/fs/cgroup/ice && cd $_ && echo {pids['mutex_ring 3 2']} >cgroup.procs && "
                       "echo 1 >cgroup.freeze")
        self.check("frozen", f"--pid {pids['mutex_ring 3 2']}")

    def record_traced(self):
        for line in hangs.TRACED:
            watch = self.guest.spawn(f"rm -rf /run/d; exec {RELEASE} watch --json --evidence-dir /run/d "
                                     f"--libc {self.libc('2.17').path} -- {self.install(line)}")
            finding = watch.wait_for("finding")
            watch.stop()
            self.keep(sample_name(f"{line} watch"), f"/run/d/hangsnoop-{finding['id']}.json")

    def record_units(self):
        for scene in hangs.SCENES:
            self.guest.reset()
            stage(self.guest, scene)
            units = [scene(name).replace("@.", "@x.") for name in scene.files if name.startswith("~")]
            scope = [*(scene(name) for name in scene.units), *(unit for unit in units if "@" not in unit)]
            self.check(f"unit-{scene.name}",
                       " ".join(f"--unit={shlex.quote(unit)}" for unit in scope or ["user@1500.service"]))

    def record_service(self):
        """A whole host under `watch`, with an open finding of each kind."""
        racers = [self.install(line) for line in hangs.TRACED]
        others = [self.install(line) for line in ("fork_with_mutex_held", "malloc_in_handler",
                                                  "dead_owner cancelled", "file_lock_cycle flock")]
        watch = self.guest.spawn(f"exec {RELEASE} watch --json --min-age 2s --state-dir /run/s --probes all "
                                 f"--evidence-dir /run/d --libc {self.libc('2.17').path}")
        watch.wait_for("ready")
        for command in racers + others:
            self.start(command)
        stage(self.guest, *(scene for scene in hangs.SCENES
                            if scene.name in ("try-restart", "fifo", "start-limit", "remains", "looping")))
        while len({finding["kind"] for finding in watch.findings}) < 12:
            told = len(watch.findings)
            watch.wait_for("finding", id=lambda _: len(watch.findings) > told)
        watch.stop()
        (self.folder / "state").write_bytes(self.guest.run("cat /run/s/*").output)
        self.keep("whole-host-watch", f"/run/d/hangsnoop-{watch.findings[-1]['id']}.json")


def main(checkout, folder):
    call("make", "-C", checkout, "build/dist/hangsnoop")
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="samples-") as scratch, Guest(dist=False) as guest:
        guest.push(checkout / "build/dist", Path(RELEASE).parent)
        guest.checkpoint()
        recorder = Recorder(guest, Path(scratch), folder)
        for record in (recorder.record_processes, recorder.record_traced, recorder.record_units,
                       recorder.record_service):
            record()
            guest.reset()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
