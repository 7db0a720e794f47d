"""Builds of Python, Java and Go, and the scenes of tests/programs/languages on them.

A build is named like "python-3.8" or "java-debian". All but Debian's come from conda-forge."""
from pathlib import Path

import pytest

from .answers import until
from .cache import cached, call
from .libc import conda_client, conda_create
from .paths import PROGRAMS
from .processors import X86_64

SCENES = PROGRAMS / "languages"
DEBIAN = {"python": "/usr/bin/python3", "java": "/usr/lib/jvm/java-17-openjdk-amd64/bin/java",
          "go": "/usr/lib/go-1.19/bin/go"}
# The oldest that is promised, Debian's, and the newest. Debian's Go is the oldest.
PYTHONS = ["python-3.8", "python-debian", "python-3.14"]
OTHER_PYTHONS = [f"python-3.{minor}" for minor in (6, 7, 9, 10, 11, 12, 13, "13t", "14t")]
UNKNOWN_PYTHON = "python-2.7"
JAVAS = ["java-8", "java-11", "java-debian", "java-21", "java-25"]
# As built by default, stripped and linked by the C compiler as a PIE, and stripped and static.
GOS = {"go-debian": [], "go-debian-pie": ["-buildmode=pie", "-ldflags=-s -w -linkmode=external"],
       "go-1.26": ["-ldflags=-s -w"]}
PEERS = {"py-spy": "py-spy", "dlv": "delve"}


def from_conda(name, *arguments):
    if not conda_client():
        pytest.skip(f"{name} comes from conda-forge: install micromamba, mamba or conda")
    return cached(name, arguments, lambda folder: conda_create(folder / "env", *arguments)) / "env"


def program_of(build):
    """The path of its python, java or go."""
    language, version = build.split("-")[:2]
    if version == "debian":
        return Path(DEBIAN[language])
    if language == "java":
        # Its other dependencies are for graphics.
        prefix = from_conda(build, "--no-deps", f"openjdk={version}", "libzlib", "libstdcxx", "libgcc")
        return (prefix / "bin/java").resolve()
    if language == "go":
        return from_conda(build, f"go-nocgo={version}") / "bin/go"
    threads = f"=*cp{version.replace('.', '')}" if version >= "3.13" and len(version) > 3 else ""
    return from_conda(build, f"python={version.rstrip('t')}.*{threads}") / "bin/python"


def peer(name):
    return from_conda(name, "--no-deps", PEERS[name]) / "bin" / name


def java_classes():
    source = SCENES / "Scenes.java"
    javac = Path(DEBIAN["java"]).with_name("javac")
    return cached("java-scenes", source.read_bytes(),
                  lambda folder: call(javac, "--release", "8", "-d", folder, source))


def go_program(build, processor=X86_64):
    source, go = SCENES / "scenes.go", program_of(build)

    def compile_scenes(folder):
        settings = {"PATH": "/usr/bin:/bin", "GOCACHE": str(cached("go-objects", "", lambda _: None)),
                    "GOPATH": str(folder), "GOARCH": processor.debian, "CC": f"{processor.tools}gcc",
                    "CGO_ENABLED": str(int("debian" in build and processor == X86_64))}
        call(go, "build", *GOS[build], "-o", folder / "scenes", source, env=settings, cwd=folder)

    return cached(f"scenes-{build}{processor.suffix}", [source.read_bytes(), GOS[build]],
                  compile_scenes) / "scenes"


def scene(build, names, *options):
    """The argv that runs these scenes. The options are the interpreter's or the JVM's."""
    if build.startswith("python"):
        return [program_of(build), *options, SCENES / "scenes.py", *names.split()]
    if build.startswith("java"):
        return [program_of(build), "-Xmx64m", "-XX:-UsePerfData", *options, "-cp", java_classes(), "Scenes",
                *names.split()]
    return [go_program(build), *names.split()]


def fetch_all():
    for build in [*PYTHONS, *OTHER_PYTHONS, UNKNOWN_PYTHON, *JAVAS, *GOS]:
        if conda_client() or "debian" in build:
            scene(build, "")
    for name in PEERS if conda_client() else []:
        peer(name)


def verdicts(result):
    return sorted((finding["kind"], finding["certainty"]) for finding in result.findings)


def with_verdicts(ask, *wanted):
    """The first result that has exactly these findings, each a kind and a certainty."""
    return until(ask, lambda result: verdicts(result) == sorted(wanted))


def own_frames(node):
    """The names of the program's own functions on a node's stack."""
    return [frame["function"] for frame in node.get("stack", [])
            if frame["language"] not in ("native", "kernel") and not frame.get("is_library")]


def cause_of(finding):
    """The links of a finding that are no victims, as one text."""
    return "\n".join(f"{link['from']['name']} {link['why']}" for link in finding["chain"]
                     if not link["victim"])
