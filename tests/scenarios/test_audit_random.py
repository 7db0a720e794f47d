"""`audit` held against the real thing on random input: scripts against bash, orderings against systemd."""
import os
import random
import re
import subprocess
from collections import Counter

import pytest

from support.unit_trees import LIB, auditor, incident, outcome

SEEDS = range(int(os.environ.get("HANGSNOOP_TEST_AUDIT_SEEDS", 60)))
NAMES = "uvw"
# `coin` and `items` are programs that the tree lacks, so audit cannot know what they do. They avoid
# $RANDOM, which bash seeds anew in each subshell.
PRELUDE = """
coin() { (((state = state * 48271 % 2147483647) >> 8 & 1)); }
items() { local i; for ((i = state % 4; i > 0; i--)); do echo x; done; }
systemctl() { [ "$2" != b ] || echo called >&3; }
"""


def statement(rng, depth, jumps):
    def block(more=()):
        return "\n".join(statement(rng, depth + 1, (*jumps, *more)) for _ in range(rng.randint(1, 3)))

    name, other, value = rng.choice(NAMES), rng.choice(NAMES), rng.choice("bcd")
    test = rng.choice(["coin", f'[ "${name}" = {value} ]', f'[ "${name}" != {value} ]'])
    loop = ("break", "continue", *(("break 2", "continue 2") if "break" in jumps else ()))
    forms = [f"{name}={value}", f"{name}=${other}", f"{name}=${other}", f"printf -v {name} %s {value}",
             f"put {name} {value}", f"{name}=$(echo ${other})",
             f"if {test}; then {name}={value}; {rng.choice(jumps)}; fi"]
    if depth >= 3 or rng.random() < 0.55:
        return rng.choice(forms)
    function = f"f{rng.randrange(1000)}"
    return rng.choice([
        lambda: f"if {test}; then\n{block()}\nelse\n{block()}\nfi",
        lambda: f"{test} && {{\n{block()}\n}}",
        lambda: f"for i in $(items); do\n{block(loop)}\ndone",
        lambda: f"for {name} in c d; do\n{block(loop)}\ndone",
        lambda: f"while coin; do\n{block(loop)}\ndone",
        lambda: f"case ${name} in c)\n{block()}\n{rng.choice([';;', ';&', ';;&'])} d)\n{block()}\nesac",
        lambda: f"(\n{statement(rng, depth + 1, ('exit',))}\n)",
        lambda: f"{function}() {{\nlocal {name}=${other}\n{statement(rng, depth + 1, ('return',))}\n"
                f"{statement(rng, depth + 1, ('return', 'exit'))}\n}}\n{function}",
    ])()


def random_script(seed):
    rng = random.Random(seed)
    lines = [statement(rng, 0, ("exit",)) for _ in range(rng.randint(2, 5))]
    call = f"systemctl restart ${rng.choice(NAMES)}"
    lines = "\n".join(lines).split("\n")
    places = [i + 1 for i, line in enumerate(lines) if re.fullmatch(r"\w=\S+|.*; (do|fi)", line)]
    if rng.random() < 0.15:
        lines.insert(0, f"trap '{call}' EXIT")
    else:
        lines.insert(rng.choice([*places, len(lines)]), call)
    return "put() { local -n place=$1; place=$2; }\nu=c v=c w=d\n" + "\n".join(lines)


def bash_makes_the_call(script):
    runs = f"{PRELUDE}exec 3>&1\nfor seed in {{1..8}}; do (state=$seed\n{script}\n); done"
    result = subprocess.run(["bash", "-c", runs], capture_output=True, text=True)
    assert not result.stderr, script
    return "called" in result.stdout


@pytest.mark.unsanitized
def test_a_call_that_bash_makes_is_never_passed_in_silence(hangsnoop, tmp_path):
    audit = auditor(hangsnoop, tmp_path)
    outcomes = {True: [], False: []}
    for seed in SEEDS:
        script = random_script(seed)
        called, found = bash_makes_the_call(script), outcome(audit(incident(script)))
        assert not (called and found == "clean"), f"seed {seed}:\n{script}"
        outcomes[called].append(found)
    print({called: Counter(found) for called, found in outcomes.items()})
    assert outcomes[True].count("cycle") > 0.8 * len(outcomes[True]) > 0
    assert outcomes[False].count("clean") > 0.7 * len(outcomes[False]) > 0


TARGETS = {
    "default.target": "-> multi-user.target",
    "multi-user.target": "[Unit]\nRequires=basic.target\nAfter=basic.target\n",
    "basic.target": "[Unit]\nRequires=sysinit.target\nWants=sockets.target timers.target\n"
                    "After=sysinit.target sockets.target\n",
    "sysinit.target": "[Unit]\nWants=local-fs.target\nAfter=local-fs.target\n",
    "sockets.target": "[Unit]\n",
    "timers.target": "[Unit]\nDefaultDependencies=no\n",
    "local-fs.target": "[Unit]\nDefaultDependencies=no\n",
}
BODIES = {"service": "[Service]\nExecStart=/bin/true\n", "target": "",
          "socket": "[Socket]\nListenStream=1234\nService=s0.service\n",
          "timer": "[Timer]\nOnBootSec=1\nUnit=s0.service\n",
          "mount": "[Mount]\nWhat=none\nWhere=/NAME\nType=ramfs\n"}


def random_units(seed):
    rng = random.Random(seed)
    names = ["s0.service", *(f"s{i}.{rng.choice([*BODIES, 'service', 'service'])}" for i in range(1, 5))]
    files = {f"{LIB}/{name}": text for name, text in TARGETS.items()}
    files["bin/true"] = b"\x7fELF"
    for name in names:
        stem, kind = name.split(".")
        others = [other for other in (*names, *names, "basic.target", "multi-user.target") if other != name]
        lines = [f"{rng.choice(['After', 'After', 'Before', 'Wants', 'Requires'])}={rng.choice(others)}"
                 for _ in range(rng.randint(0, 2))] + ["DefaultDependencies=no"] * (rng.random() < 0.4)
        files[name] = "\n".join(["[Unit]", *lines, BODIES[kind].replace("NAME", stem)])
        if rng.random() < 0.6:
            files[f"{rng.choice(['multi-user', 'multi-user', 'sockets'])}.target.wants/{name}"] = \
                f"-> ../{name}"
    return files


@pytest.mark.unsanitized
def test_boot_has_a_ring_just_when_systemd_finds_one(hangsnoop, tmp_path):
    rings = 0
    for seed in SEEDS:
        root = tmp_path / str(seed)
        result = auditor(hangsnoop, root)(random_units(seed))
        verify = ["systemd-analyze", "verify", "--man=no", f"--root={root}", "default.target"]
        verdict = subprocess.run(verify, capture_output=True, text=True).stderr
        predicted = any(" at boot " in finding["summary"] for finding in result.findings)
        assert predicted == ("ordering cycle" in verdict), f"seed {seed}:\n{verdict}\n{result}"
        rings += predicted
    print(f"{rings} trees with a ring")
    assert len(SEEDS) / 6 < rings < len(SEEDS) * 5 / 6
