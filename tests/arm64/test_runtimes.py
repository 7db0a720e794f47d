"""CPython, Go and HotSpot on arm64: the scenes of tests/scenarios, with the same findings and frames."""
import re

import pytest

import test_go
import test_java
import test_python
from support import ARM64, ROOT
from support.answers import until
from support.guest import command_line
from support.hangs import nodes_of
from support.languages import (OTHER_PYTHONS, SCENES, cause_of, go_program, java_classes, program_of, scene,
                               with_verdicts)
from test_language_frames import read_jstack

thorough = pytest.mark.thorough
PYTHON_HANGS = {**test_python.HANGS, **test_python.MORE_HANGS}


def judge(guest, hung):
    return lambda: guest.hangsnoop("check", "--json", "--min-age=0s", "--timeout=60s", "--pid", hung.pid)


def members(result):
    """The stacks of the threads that are in cycles, in their own language."""
    return sorted([(frame["function"], frame["line"]) for frame in link["from"]["stack"]
                   if frame["language"] != "native"]
                  for finding in result.findings for link in finding["chain"]
                  if not link["victim"] and link["from"]["type"] == "thread")


@pytest.fixture
def on_x86_64(start, hangsnoop):
    def check(argv, *verdicts):
        hung = start(argv)
        return with_verdicts(lambda: hangsnoop("check", "--json", "--min-age=0s", "--pid", hung.pid),
                             *verdicts)

    return check


def test_a_python_cycle_has_the_frames_that_it_has_on_x86_64(guest, on_x86_64):
    hung = guest.spawn(f"exec python3 {guest.push(SCENES / 'scenes.py')} lock_cycle")
    ours = members(with_verdicts(judge(guest, hung), test_python.CYCLE))
    assert len(ours) == 2
    assert ours == members(on_x86_64(scene("python-debian", "lock_cycle"), test_python.CYCLE))


@thorough
@pytest.mark.parametrize("name", [name for name in PYTHON_HANGS if name != "lock_cycle"])
def test_a_python_hang(guest, name):
    verdict, *sayings = PYTHON_HANGS[name]
    hung = guest.spawn(f"cd $(mktemp -d); exec python3 {guest.push(SCENES / 'scenes.py')} {name}")
    finding, = with_verdicts(judge(guest, hung), verdict).findings
    assert [saying for saying in sayings if saying not in cause_of(finding)] == [], cause_of(finding)


@thorough
def test_pythons_layouts_are_those_of_x86_64(guest, libc):
    """But for the size of the GIL, whose last futex still lies within the smaller one."""
    rows = ""
    for build in [*OTHER_PYTHONS, "python-3.8", "python-3.14"]:
        include, = program_of(build).parents[1].glob("include/python3*")
        printer = libc("2.36").compile(ROOT / "scripts/cpython-layouts.c", "-w", f"-I{include}",
                                       f"-I{include}/internal")
        rows += guest.run(guest.push_program(printer)).stdout

    def fields(text):
        return sorted(re.findall(r"\.(?!gil_size)(\S+) = (-?\d+)", row) for row in text.split("{")[1:])

    assert fields(rows) == fields((ROOT / "user/runtime/cpython/layouts.inc").read_text())


@thorough
@pytest.mark.parametrize("build", ["go-debian", "go-1.26"])
def test_go_cycles_have_the_frames_that_they_have_on_x86_64(guest, on_x86_64, build):
    names = f"slow {' '.join(test_go.HANGS)} idle serve"
    verdicts = [verdict for verdict, _ in test_go.HANGS.values()]
    hung = guest.spawn(f"exec {guest.push(go_program(build, ARM64))} {names}")
    result = with_verdicts(judge(guest, hung), *verdicts)
    assert members(result) == members(on_x86_64(scene(build, names), *verdicts))
    assert result.select("coverage") == []


@thorough
@pytest.mark.parametrize("build", ["go-debian", "go-1.26"])
@pytest.mark.parametrize("name, saying", [
    ("channel serve", "waits to send on chan int"), ("group", "waits on sync.WaitGroup"),
    ("pipe", "is full, and its read end is held by"), ("idle serve", "waiting for clients on port")])
def test_a_go_wait_that_only_why_tells(guest, build, name, saying):
    waiting = guest.spawn(f"exec {guest.push(go_program(build, ARM64))} {name}")
    until(lambda: guest.hangsnoop("why", "--observe=0", waiting.pid), lambda result: saying in result.stdout)


@thorough
@pytest.mark.parametrize("suite, release, options", [
    ("bookworm", 17, "-Xint"), ("bookworm", 17, "-Xbatch"),
    ("trixie", 25, "-Xbatch -XX:UseBranchProtection=pac-ret")])
def test_java_hangs_have_the_frames_that_the_jvm_prints(new_guest, wait_until, suite, release, options):
    guest = new_guest(suite, packages=[f"openjdk-{release}-jre-headless"])
    hung = guest.spawn(command_line(
        f"/usr/lib/jvm/java-{release}-openjdk-arm64/bin/java", "-Xmx64m", "-XX:+PrintCompilation",
        *options.split(), "-cp", guest.push(java_classes()), "Scenes", "warmUp", *test_java.HANGS, "sleep"))
    wait_until(lambda: guest.run(f"grep -q notified /proc/{hung.pid}/task/*/comm", check=False).status == 0,
               timeout=400, interval=2)
    found = with_verdicts(judge(guest, hung), *(verdict for verdict, _ in test_java.HANGS.values()))
    for verdict, saying in test_java.HANGS.values():
        assert [(finding["kind"], finding["certainty"]) for finding in found.findings
                if saying in cause_of(finding)] == [verdict], saying
    assert (options == "-Xint") != ("Scenes::transfer" in hung.stdout)

    guest.run(f"kill -QUIT {hung.pid}")
    hung.wait_for_text("JNI global ref")
    theirs = read_jstack(re.sub(r"(?m)^ +\d+ +\d+ .*\n", "", hung.stdout))
    ours = {node["tid"]: tuple((frame["function"], frame["file"] if frame.get("line") else "Native Method",
                                frame.get("line", 0))
                               for frame in node["stack"] if frame["language"] == "java")
            for finding in found.findings for node in nodes_of(finding, type="thread") if node.get("stack")}
    assert ours == {tid: theirs[tid] for tid in ours} and len(ours) >= 10
