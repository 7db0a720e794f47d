"""Prints the table on stdout, and its progress on stderr."""
import os
import re
import sys
import tempfile
import time
import traceback
from pathlib import Path

from support.cache import call
from support.machine import accelerator

from . import answers, cores, guests, kernel, languages, native, sockets
from .stage import Stage
from .table import HEADER

ROWS = {"auto": native.auto, "leak": guests.leak, "all": native.all_probes, "hot": native.hot_paths,
        "bcc": guests.bcc, "units": guests.units, "ready": native.ready, "check": native.check,
        "quiet": native.quiet, "host": guests.host, "growth": native.growth, "jobs": guests.jobs,
        "connections": sockets.quiet, "sockets": sockets.growth, "why": answers.why,
        "victims": kernel.victims, "stall": kernel.stall, "languages": languages.answers,
        "servers": languages.beside_servers, "cores": cores.cores}


def describe_machine(stage):
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    peers = call("dpkg-query", "-W", "-f", "${Package} ${source:Upstream-Version}, ",
                 "bpftrace", "gdb", "elfutils")
    kernel = re.match(r"\d+\.\d+", os.uname().release)[0]
    guests_run = "KVM" if accelerator() == "kvm" else "software emulation"
    return f"{os.cpu_count()} cores of {cpu}, Linux {kernel}, load {os.getloadavg()[0]:.1f} at the start.\n" \
           f"Peers: {peers}on glibc {stage.old_version} and 2.36. Guests run under {guests_run}.\n"


def main(names):
    if unknown := [name for name in names if name not in ROWS]:
        sys.exit(f"bench: there is no row {unknown[0]}; choose from: {' '.join(ROWS)}")
    failed = []
    with tempfile.TemporaryDirectory(prefix="hangsnoop-bench-") as folder:
        stage = Stage(folder)
        lines = [describe_machine(stage), HEADER]
        for name in names or ROWS:
            began = time.monotonic()
            try:
                lines += list(ROWS[name](stage))
            except (AssertionError, RuntimeError):
                traceback.print_exc()
                failed.append(name)
            print(f"bench: {name}: {time.monotonic() - began:.0f} s", file=sys.stderr)
    print("\n".join(lines))
    if failed:
        sys.exit(f"bench: could not be measured: {' '.join(failed)}")


main(sys.argv[1:])
