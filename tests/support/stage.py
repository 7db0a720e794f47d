"""Stages situations among a guest's units, many at once: under emulation a `check` for each is too dear."""
import datetime
import re
import textwrap
import time
from dataclasses import dataclass, field

from .process import wait_until

UNIT_FOLDER = "/etc/systemd/system"
MIN_AGE = 1
CHECK = ("check", "--min-age", f"{MIN_AGE}s", "--timeout", "100s")
EVIDENCE = "/run/evidence.json"
HOUR = 3600
UNIT_SETTINGS = ("After|Before|Wants|Requires|BindsTo|PartOf|OnFailure|Description|StartLimit|Job|DefaultDep|"
                 "Refuse")
AS_USER = "XDG_RUNTIME_DIR=/run/user/1500 setpriv --reuid=1500 systemctl --user"
SHELL = """set -e
eventually() { until "$@"; do sleep 0.2; done; }
has() { [ "$(systemctl show -P "$2" -- "$1")" = "$3" ]; }
user_has() { [ "$(%s show -P "$2" -- "$1")" = "$3" ]; }
""" % AS_USER
LOOK = """systemctl list-jobs --full --no-legend
echo
ps -ww -eo pid=,state=,cgroup:400=,comm="""
LOG_IN = "id worker >/dev/null 2>&1 || useradd -m -u 1500 worker; systemctl start user@1500"


def unit(kind, own, *lines):
    """The text of a unit, with each line in the section where it belongs."""
    general = [line for line in lines if re.match(UNIT_SETTINGS, line)]
    specific = [line for line in lines if line not in general]
    return "\n".join(["[Unit]", *general, *([f"[{kind}]", *own, *specific] if kind else []), ""])


def service(*lines):
    return unit("Service", [], *lines)


def oneshot(*lines):
    return unit("Service", ["Type=oneshot"], *lines)


def daemon(*lines):
    return unit("Service", ["ExecStart=sleep infinity"], *lines)


def timer(*lines):
    return unit("Timer", ["AccuracySec=1ms"], *lines)


def script(text, interpreter="/bin/sh"):
    return f"#!{interpreter}\n{textwrap.dedent(text).strip()}\n"


def python(text):
    return script(text, "/usr/bin/python3")


WRITER = python("""
    import sys, time
    with open(sys.argv[0] + ".out", "wb", buffering=0) as output:
        while output.write(bytes(512)):
            time.sleep(0.2)
""")


@dataclass
class Scene:
    """Units in some situation, and the right answer. In every text, ~ stands for the scene's own prefix."""

    name: str
    files: dict                 # by path, or by name for a unit
    start: str = "systemctl start --no-block ~a"
    jobs: tuple = ()            # "UNIT TYPE STATE" of each job that is there for good
    systemctl: str = "systemctl"
    kind: str = None
    certainty: str = None       # None where either is right
    units: tuple = ()           # named by the finding, besides those with jobs
    programs: tuple = ()        # in its chain
    nodes: tuple = ()           # types of nodes in its chain
    ends: object = None         # "never", "unknown", or the unit and timestamp that are an hour before it
    tolerance: float = 2
    ordered_at: str = None      # FILE:LINE
    advice: tuple = ()          # parts of `fix`
    says: tuple = ()            # parts of its summary, chain, notes, exit or log
    way_out: str = ""           # a pattern for the start of `unblock`
    keeps_waking: bool = False  # its processes never settle, so `start` must wait until it is set up
    freed: str = "true"         # succeeds once `unblock` has done its work

    def __call__(self, text):
        return text.replace("~", f"{self.name}_")

    def __repr__(self):
        return self.name

    def appears_in(self, text):
        return bool(re.search(rf"(?<!\w)(?<!\w-){self.name}_", text))

    def owns(self, finding):
        return self.appears_in(" ".join(finding["units"]))


def listed_jobs(text):
    return {" ".join(line.split()[1:]) for line in text.splitlines()}


def is_queued(guest, scene, jobs):
    if scene.systemctl != "systemctl":
        jobs = listed_jobs(guest.run(f"{scene.systemctl} list-jobs --full --no-legend").stdout)
    return {scene(job) for job in scene.jobs} <= jobs


def settle(guest, scenes):
    """Waits until the scenes have their jobs, and their processes have slept for longer than MIN_AGE."""
    seen = {}

    def is_still():
        jobs, _, processes = ("\n" + guest.run(LOOK).stdout).partition("\n\n")
        ours = [line for line in processes.splitlines()
                if any(scene.appears_in(line) for scene in scenes if not scene.keeps_waking)]
        missing = [scene for scene in scenes if not is_queued(guest, scene, listed_jobs(jobs))]
        before = dict(seen)
        seen.update(missing=missing, jobs=jobs, processes=ours)
        return seen == before and not missing and not any(line.split()[1] in "RD" for line in ours)

    wait_until(is_still, what=seen, interval=MIN_AGE * 1.2)


def install(guest, scenes):
    """New units load on demand, so no reload is needed."""
    guest.write_files({scene(name if name.startswith("/") else f"{UNIT_FOLDER}/{name}"): scene(text)
                       for scene in scenes for name, text in scene.files.items()})


def stage(guest, *scenes):
    install(guest, scenes)
    guest.run(SHELL + "\n".join(scene(scene.start) for scene in scenes), timeout=300)
    settle(guest, scenes)


def wait_until_freed(guest, scene, timeout=60):
    stuck = {scene(job).split()[0] for job in scene.jobs}

    def is_freed():
        state = guest.run(f"{SHELL}{scene(scene.freed)}\n{scene.systemctl} list-jobs --full --no-legend",
                          check=False)
        return state.status == 0 and not stuck & set(state.stdout.split())

    wait_until(is_freed, timeout, f"the way out to free {scene}", interval=0.3)


def seconds(rfc3339):
    return datetime.datetime.fromisoformat(rfc3339).timestamp()


def timestamp(guest, name, moment):
    """One of a unit's timestamps, to the middle of its second."""
    return int(guest.run(f'date +%s -d "$(systemctl show -P {moment} {name})"').stdout) + 0.5


def chain_nodes(finding):
    return [link[end] for link in finding["chain"] for end in ("from", "to")]


def traced(finding, **fields):
    return [event for event in finding["timeline"] if fields.items() <= event.items()]


def assert_explains(finding, scene):
    assert finding["kind"] == scene.kind, finding
    assert finding["certainty"] in ([scene.certainty] if scene.certainty else ["proven", "suspected"])
    assert {scene(name.split()[0]) for name in (*scene.jobs, *scene.units)} <= set(finding["units"])
    nodes = chain_nodes(finding)
    assert set(map(scene, scene.programs)) <= {(node.get("exe") or "").split("/")[-1] for node in nodes}
    assert set(scene.nodes) <= {node["type"] for node in nodes}
    assert {node["pid"] for node in nodes if node.get("pid")} <= set(finding["pids"])
    if isinstance(scene.ends, str):
        assert finding["ends"] == scene.ends
    if scene.ordered_at:
        assert f"{UNIT_FOLDER}/{scene(scene.ordered_at)}" in [
            f"{link.get('file')}:{link.get('line')}" for link in finding["chain"]]
    assert finding["fix"] and all(scene(part) in finding["fix"] for part in scene.advice), finding["fix"]
    said = "\n".join([finding["summary"], finding.get("exit", ""), *finding.get("log", []), *finding["notes"],
                      *(link["why"] for link in finding["chain"])])
    assert all(scene(part) in said for part in scene.says), said
    assert re.match(scene(scene.way_out), finding["unblock"]), finding["unblock"]
    # Without a job's number, it cancels every job on the host.
    assert not re.search(r"systemctl\b[^;&|\n]*\bcancel\b(?! +\d)", f"{finding['unblock']}\n{finding['fix']}")


@dataclass
class Performance:
    """Stages scenes together, runs one `check`, and follows each way out. Tests judge the record of it."""

    check: object = None
    replay: object = None
    deadlines: dict = field(default_factory=dict)
    not_freed: dict = field(default_factory=dict)

    @classmethod
    def of(cls, guest, scenes, under=()):
        try:
            stage(guest, *scenes)
            performance = cls(guest.hangsnoop(*CHECK, "--json", "--evidence", EVIDENCE, under=under))
            performance.replay = guest.hangsnoop("report", "--json", EVIDENCE)
            performance._follow_ways_out(guest, scenes)
        finally:
            guest.pause()
        return performance

    def _follow_ways_out(self, guest, scenes):
        hangs = [scene for scene in scenes if scene.kind and self.findings(scene)]
        for scene in hangs:
            if isinstance(scene.ends, tuple):
                self.deadlines[scene.name] = timestamp(guest, *map(scene, scene.ends)) + HOUR
            guest.spawn('exec sh -c "$(cat)"', stdin=self.findings(scene)[0]["unblock"])
        deadline = time.monotonic() + 120
        for scene in hangs:
            try:
                wait_until_freed(guest, scene, deadline - time.monotonic())
            except AssertionError as error:
                self.not_freed[scene.name] = error

    def findings(self, scene):
        return [finding for finding in self.check.findings if scene.owns(finding)]

    def assert_right(self, scene):
        findings = self.findings(scene)
        assert len(findings) == 1, findings or self.check
        finding, = findings
        assert_explains(finding, scene)
        if scene.name in self.deadlines:
            assert abs(seconds(finding["ends"]) - self.deadlines[scene.name]) <= scene.tolerance
        assert scene.name not in self.not_freed, f"still stuck after: {finding['unblock']}"

    def assert_nothing_else(self, scenes):
        for finding in self.check.findings:
            assert sum(scene.owns(finding) for scene in scenes) == 1, finding
        assert self.check.select("summary", complete=True), self.check.select("coverage")
        assert self.replay.findings == self.check.findings, "its evidence replays to other findings"
