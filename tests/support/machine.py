"""QEMU. A guest boots once, when its image is built; after that it resumes from saved memory."""
import functools
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from .agent_link import AgentLink
from .cache import cached, call
from .guest_image import image
from .process import wait_until
from .processors import X86_64

INSIDE = Path(__file__).with_name("inside")
INSIDE_FILES = ("init", "agent.py", "agent.service")
# With random addresses QEMU translates each program anew at each exec, which takes 1.4 times as long.
KERNEL_OPTIONS = "quiet mitigations=off panic=-1 no_timer_check tsc=reliable norandmaps " \
                 "cryptomgr.notests init_on_alloc=0 nosoftlockup rcupdate.rcu_cpu_stall_suppress=1"
HARDWARE = ["-smp", "2", "-nodefaults", "-display", "none", "-no-reboot",
            "-device", "virtio-rng-pci", "-device", "virtio-serial-pci"]
# One CPU whose clock takes a nanosecond for each instruction. It needs software emulation.
COUNTING = ("-smp", "1", "-icount", "shift=0")


def qemu(processor):
    return f"qemu-system-{processor.machine}"


@functools.cache
def accelerator(processor=X86_64):
    """/dev/kvm can exist and not work, as under nested virtualisation without the CPU's support."""
    if processor != X86_64:
        return "tcg"
    flags = Path("/proc/cpuinfo").read_text().split()
    works = os.access("/dev/kvm", os.R_OK | os.W_OK) and ("vmx" in flags or "svm" in flags)
    return os.environ.get("HANGSNOOP_TEST_ACCEL", "kvm" if works else "tcg")


class Machine:
    """One QEMU process, with no network. It dies with the process that started it."""

    def __init__(self, processor, disk, memory, *options):
        self._folder = Path(tempfile.mkdtemp(prefix="hangsnoop-guest-"))
        control, theirs = socket.socketpair()
        accel = "tcg" if "-icount" in options else accelerator(processor)
        with theirs, open(self._folder / "console", "a") as console:
            self._qemu = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", qemu(processor), "-accel", accel, "-m", str(memory),
                 *processor.hardware, *HARDWARE, "-drive", f"file={disk},format=raw,if=virtio,cache=unsafe",
                 "-serial", "stdio", "-chardev", f"socket,id=control,fd={theirs.fileno()}",
                 "-mon", "control,mode=control", "-chardev", "socket,id=agent,path=agent,server=on,wait=off",
                 "-device", "virtserialport,chardev=agent,name=agent", *map(str, options)],
                cwd=self._folder, stdin=subprocess.DEVNULL, stdout=console, stderr=console,
                pass_fds=[theirs.fileno()])
        with control:
            self._control = control.makefile("rw")
        self.ask("qmp_capabilities")
        self.link = AgentLink(self._folder / "agent")

    @property
    def console(self):
        return (self._folder / "console").read_text(errors="replace")

    def ask(self, command, **arguments):
        print(json.dumps({"execute": command, "arguments": arguments}), file=self._control, flush=True)
        for reply in map(json.loads, self._control):
            if "return" in reply:
                return reply["return"]
            if "error" in reply:
                raise RuntimeError(f"QEMU refused {command}: {reply['error']}")
        raise RuntimeError(f"QEMU ended:\n{self.console}")

    def _monitor(self, line):
        complaint = self.ask("human-monitor-command", **{"command-line": line})
        if complaint:
            raise RuntimeError(f"QEMU refused {line}: {complaint}")

    def checkpoint(self):
        self._monitor("savevm clean")

    def _reconnect(self):
        """A new connection, since the old one may end in half a message."""
        self.link.close()
        wait_until(lambda: not self._agent_connected(), interval=0.005)
        self.link = AgentLink(self._folder / "agent")
        wait_until(self._agent_connected, interval=0.005)

    def roll_back(self):
        self.ask("stop")
        self._reconnect()
        self._monitor("loadvm clean")
        self.ask("cont")

    def outlive_power_off(self):
        self.ask("set-action", shutdown="pause", reboot="reset")

    def wait_until_off(self):
        wait_until(lambda: self.ask("query-status")["status"] == "shutdown", what="the guest to power off")

    def boot_again(self):
        """Waits for the guest to power itself off, and starts it again on the same disk."""
        self.wait_until_off()
        self._reconnect()
        self.ask("system_reset")
        self.ask("cont")

    def _agent_connected(self):
        return any(device["label"] == "agent" and not device["filename"].startswith("disconnected")
                   for device in self.ask("query-chardev"))

    def close(self):
        self.link.close()
        self._qemu.kill()
        self._qemu.wait()
        self._control.close()
        shutil.rmtree(self._folder)


def build_initrd(processor, source, folder):
    tree = folder / "initrd.d"
    shutil.copytree(source / "modules", tree / "modules")
    for name in ("bin", "dev", "root"):
        (tree / name).mkdir()
    for name in INSIDE_FILES:
        shutil.copy(INSIDE / name, tree)
    shutil.copy("/bin/busybox" if processor == X86_64 else source / "busybox", tree / "bin")
    for name in "sh mount insmod cp rm ln switch_root".split():
        (tree / "bin" / name).symlink_to("busybox")
    call("sh", "-c", "find . | busybox cpio -o -H newc >../initrd", cwd=tree)
    shutil.rmtree(tree)


def kernel_options(processor, hardware):
    """A guest that times the TSC itself, on a busy host, can get a clock that runs twenty times too fast."""
    options = f"console={processor.console} {KERNEL_OPTIONS}"
    if "-icount" in hardware or processor != X86_64:
        return options
    # The host's kernel derives this figure from the TSC, as twice its MHz.
    bogomips = float(re.search(r"bogomips\s*: (.*)", Path("/proc/cpuinfo").read_text())[1])
    return f"{options} tsc_early_khz={round(bogomips / 2) * 1000}"


def boot_options(processor, source, folder, hardware):
    return [*hardware, "-kernel", source / "vmlinuz", "-initrd", folder / "initrd",
            "-append", kernel_options(processor, hardware)]


def boot_and_save(processor, source, memory, hardware, folder):
    build_initrd(processor, source, folder)
    call("cp", "--sparse=always", source / "disk", folder)
    machine = Machine(processor, folder / "disk", memory, *boot_options(processor, source, folder, hardware))
    try:
        # Starting the bus and logind here spares each test that needs them the wait.
        booted = machine.link.start("systemctl start dbus systemd-logind cron; "
                                    "systemctl is-system-running --wait || systemctl --failed").wait(600)
        assert booted.stdout == "running\n", booted
        machine.ask("stop")
        machine.ask("migrate-set-parameters", **{"max-bandwidth": 1 << 40})
        machine.ask("migrate", uri=f"exec:cat >'{folder}/memory'")
        wait_until(lambda: machine.ask("query-migrate")["status"] == "completed", what="the saved memory")
    except AssertionError as error:
        raise RuntimeError(f"{source.name} did not boot: {error}\n{machine.console}") from None
    finally:
        machine.close()


def booted_image(suite, extra_packages=(), memory=1024, hardware=(), processor=X86_64):
    """The folders of the image, and of its disk and memory just after boot."""
    source = image(suite, extra_packages, processor)
    # The saved kernel has timed its clock against this CPU's.
    cpu = re.search("model name.*", Path("/proc/cpuinfo").read_text())[0]
    recipe = (source.name, cpu, memory, accelerator(processor), call(qemu(processor), "--version"),
              kernel_options(processor, hardware), [*processor.hardware, *HARDWARE, *hardware],
              [(INSIDE / name).read_text() for name in INSIDE_FILES])
    boot = functools.partial(boot_and_save, processor, source, memory, hardware)
    return source, cached(f"booted-{suite}{processor.suffix}", recipe, boot)


def resume(suite, extra_packages=(), memory=1024, hardware=(), processor=X86_64):
    source, folder = booted_image(suite, extra_packages, memory, hardware, processor)
    machine = Machine(processor, folder / "disk", memory, *boot_options(processor, source, folder, hardware),
                      "-snapshot", "-incoming", f"exec:cat '{folder}/memory'")
    wait_until(lambda: machine.ask("query-status")["status"] != "inmigrate", what="the guest to resume")
    machine.ask("cont")
    return machine
