"""Each language's frames agree with those of its own tool, on the same process."""
import json
import re
from collections import Counter

import pytest

from support.answers import restless, until
from support.cache import call
from support.hangs import sleepers
from support.languages import JAVAS, OTHER_PYTHONS, PYTHONS, peer, program_of, scene, with_verdicts

pytestmark = pytest.mark.unsanitized


def stacks_of(result, language):
    """For each group of alike threads: its node, its size, and its frames of that language."""
    return [(wait["thread"], wait["count"],
             tuple((frame["function"], frame.get("file"), frame.get("line", 0))
                   for frame in wait["thread"]["stack"] if frame["language"] == language))
            for wait in result.select("wait")]


def test_a_frame_in_a_packages_own_file_names_the_package(target, judge, hangsnoop):
    hung = target(scene("python-debian", "logging_cycle"))
    with_verdicts(judge(hung), ("lock-cycle", "proven"))
    text = hangsnoop("check", "--pid", hung.pid).stdout
    assert "logging/__init__.py:" in text and "/scenes.py:" not in text, text


# py-spy reads no free-threaded build.
@pytest.mark.parametrize("build", [build for build in [*PYTHONS, *OTHER_PYTHONS] if not build.endswith("t")])
def test_python_agrees_with_py_spy(target, why, wait_until, build):
    crowd = target(scene(build, "crowd"), env={"THREADS": "5"})
    crowd.command.wait_for_text("ready")
    wait_until(lambda: [wait for wait, _ in sleepers(crowd.pid).values()].count("futex") == 4)
    result = until(why(crowd, "--observe", "0"), lambda result: not restless(result))
    stacks = stacks_of(result, "python")
    assert {re.search(r"\((.*)\)", node["name"])[1] for node, _, _ in stacks} == {
        "MainThread", *(f"worker-{number}" for number in range(4))}
    ours = {node["tid"]: frames for node, _, frames in stacks}
    # In 3.13 it shows the made-up function through which a class is called, which a traceback leaves out.
    theirs = {thread["os_thread_id"]: tuple((frame["name"], frame["filename"], frame["line"])
                                            for frame in thread["frames"] if frame["filename"] != "__init__")
              for thread in json.loads(call(peer("py-spy"), "dump", "--json", "--pid", crowd.pid))}
    assert ours == theirs and len(ours) == 5 and max(map(len, ours.values())) > 15


def read_jstack(text):
    """By thread id. It also shows the classes that are generated for lambdas."""
    return {int(re.search(r"nid=(\w+)", thread)[1], 0): tuple(
        (function, file, int(line or 0))
        for function, file, line in re.findall(r"\tat (\S+)\((?:\S+/)?([^:)]+)(?::(\d+))?\)", thread)
        if not re.search(r"\$\$Lambda|LambdaForm\$|\$Holder", function))
        for thread in text.split("\n\n") if "nid=" in thread}


@pytest.mark.parametrize("build", JAVAS)
@pytest.mark.parametrize("mode", ["interpreted", "compiled"])
def test_java_agrees_with_jstack(target, why, build, mode):
    options = ["-Xint"] if mode == "interpreted" else ["-Xbatch", "-XX:+PrintCompilation"]
    hung = target(scene(build, "warmUp monitors locks classes idlePools sleep", *options))
    result = until(why(hung, "--observe", "0"), lambda result: len(result.findings) == 3
                   and "Scenes.sleep" in result.stdout
                   and "clients on port" in result.stdout and not result.select("wait", state="running"))
    theirs = read_jstack(call(program_of(build).with_name("jstack"), hung.pid))
    ours = {node["tid"]: tuple((function, file if line else "Native Method", line)
                               for function, file, line in frames)
            for node, _, frames in stacks_of(result, "java") if frames}
    assert ours == {tid: theirs[tid] for tid in ours} and len(ours) >= 10
    assert mode == "interpreted" or "Scenes::transfer" in hung.command.stdout


def read_delve(text):
    """For the innermost frame, which is always the one that parks, it gives the line after the call."""
    return Counter(tuple((function, file, int(line)) for function, file, line in re.findall(
        r" in (\S+)\n\s+at (\S+):(\d+)", re.sub(r"\x1b\[\d*m", "", goroutine))[1:]
        if function != "runtime.goexit")
        for goroutine in text.split("Goroutine ")[1:])


@pytest.mark.parametrize("build", ["go-debian", "go-debian-pie"])
def test_go_agrees_with_delve(target, why, tmp_path, build):
    """delve refuses a stripped program, so it gets the same source as it is built by default."""
    def at_rest(build):
        hung = target(scene(build, "deferred reread slow idle serve"))
        return hung, until(why(hung, "--observe", "0"), lambda result: "clients on port" in result.stdout
                           and not result.select("wait", state="running"))

    hung, result = at_rest(build)
    ours = Counter()
    for _, count, frames in stacks_of(result, "go"):
        ours[frames[1:]] += count * bool(frames)
    whole = hung if build == "go-debian" else at_rest("go-debian")[0]
    theirs = read_delve(call(peer("dlv"), "attach", whole.pid, "--check-go-version=false",
                             "--allow-non-terminal-interactive", cwd=tmp_path, env={"HOME": str(tmp_path)},
                             input="goroutines -t 50 -with user\nquit\nn\n"))
    assert +ours == theirs and sum(theirs.values()) > 15
