"""Makes core files of the tests' own processes, and compares what is found in them with the live process."""
import errno
import os
import resource
import select
import signal
import subprocess
from pathlib import Path

import pytest

from .cache import cached, call
from .hangs import nodes_of
from .languages import SCENES, program_of
from .paths import ROOT
from .process import wait_until


def by_gcore(pid, folder):
    subprocess.run(["gcore", "-o", folder / "gcore", str(pid)], check=True, capture_output=True)
    return folder / f"gcore.{pid}"


def as_a_futex_times_out(pid, result_register, cores):
    """The argv of a gdb that runs only the second thread, until its call returns. It makes the first core
    there, and each other one 20 instructions later."""
    script = ["thread 2", "set scheduler-locking on", "catch syscall futex",
              f"condition 1 ${result_register} == -{errno.ETIMEDOUT}", "continue", "delete"]
    for core in cores:
        script += [f"gcore {core}", "stepi 20"]
    return ["gdb", "-nx", "-batch", "--readnever", "-p", str(pid), *(f"-ex={line}" for line in script)]


def by_kernel(pid, folder, limit=resource.RLIM_INFINITY):
    """Ends the process as a watchdog does. The folder must be its working directory."""
    if not Path("/proc/sys/kernel/core_pattern").read_text().startswith("core"):
        pytest.skip("this machine's kernel.core_pattern does not put cores in the working directory")
    resource.prlimit(pid, resource.RLIMIT_CORE, (limit, limit))
    handle = os.pidfd_open(pid)
    os.kill(pid, signal.SIGABRT)
    # A pidfd becomes readable once every thread has exited, and so once the dump is complete.
    wait_until(lambda: select.select([handle], [], [], 0)[0])
    os.close(handle)
    core, = folder.glob("core*")
    return core.rename(folder / f"kernel.{pid}")


def relock_in_c(processor):
    """A Go program that hangs in its C code."""
    source = SCENES / "relock_in_c.go"
    compiler = call("make", "-s", "-C", ROOT, f"ARCH={processor.name}", "--eval=cc: ; @echo $(CC)", "cc")

    def build(folder):
        call(program_of("go-debian"), "build", "-o", folder / "relock", source, cwd=folder,
             env={"PATH": "/usr/bin:/bin", "GOCACHE": str(cached("go-objects", "", lambda _: None)),
                  "GOARCH": processor.debian, "CC": compiler.strip(), "CGO_ENABLED": "1"})

    return cached(f"relock-in-c{processor.suffix}", source.read_bytes(), build) / "relock"


def stacks_of(finding):
    """The stack of each thread in the cause of a finding, by its id."""
    causes = {"chain": [link for link in finding["chain"] if not link["victim"]]}
    return {node.get("tid"): [(frame["name"], frame.get("line")) for frame in node["stack"]]
            for node in nodes_of(causes, type="thread") if node.get("stack")}


def assert_as_live(result, live):
    """A core has given these live findings: the same causes and stacks, but no proof and no command."""
    def essence(findings):
        return sorted((found["kind"], found["fingerprint"], found["site"], sorted(stacks_of(found).values()))
                      for found in findings)

    got, wanted = essence(result.findings), essence(live)
    assert wanted and got == wanted, (got, wanted, result)
    assert {(found["certainty"], found["unblock"]) for found in result.findings} == {("suspected", "")}
    assert result.status == 1, result
