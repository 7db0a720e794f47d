"""The answers of `why` in all four formats, from made-up verdicts."""
import fcntl
import json
import os
import pty
import struct
import subprocess
import termios

import pytest

from support.browser import Browser
from support.made_up import (BLIND, HOSTILE, HOSTILE_SHOWN, POD, ago, digest, hostile_finding, job_cycle,
                             link, node, stack)

FORMATS = ["text", "json", "dot", "html"]
CONTRACT = {"schema", "time", "type", "host", "boot_id", "thread", "count", "state", "summary", "since",
            "since_is_lower_bound", "ends", "chain", "unblock", "cause", "finding"}


def task(pid, name, *functions):
    return node("thread", f"pid {pid} ({name})", pid=pid, tid=pid, stack=stack(*functions),
                stack_complete=True)


DEPLOY, FLOCK = task(4100, "deploy.sh", "wait4", "deploy"), task(4107, "flock", "flock", "take_turn")
BACKUP, LOCK = task(3977, "backup", "write", "save_all"), node("file-lock", "/run/app.lock")
CHAIN = [link(DEPLOY, FLOCK, "waits for its child, pid 4107 (flock)"),
         link(FLOCK, LOCK, "waits for the lock on /run/app.lock"),
         link(LOCK, BACKUP, "is held by pid 3977 (backup), which a signal stopped")]
MEMBERS = [task(pid, "ring", "lock") for pid in (11, 12, 13)]
RING = [link(one, MEMBERS[(n + 1) % 3], f"waits for member {(n + 1) % 3}") for n, one in enumerate(MEMBERS)]
ADVICE = {"unblock": "kill -CONT 3977", "unblock_effect": "the backup goes on", "fix": "give flock a timeout",
          "notes": ["a shell's ^Z stops a job like this"]}


def answer(thread, chain=(), doing="waiting", **fields):
    """In the form that feed_reporter takes."""
    return job_cycle(**{
        "summary": f"{thread['name']} has waited 14m", "state": "blocked", "cause": "stopped", "count": 1,
        "chain": [link(thread, chain[-1]["to"] if chain else thread, doing), *chain],
        "unblock": "", "unblock_effect": None, "fix": "", **fields})


def idle(pid, doing="waiting for clients on port 8080", **fields):
    return answer(task(pid, "server", "accept", "serve"), doing=doing,
                  **{"state": "idle", "cause": "work", "summary": f"pid {pid} (server) is idle", **fields})


def path(first, length):
    tasks = [task(first + step, "step", "wait4") for step in range(length + 1)]
    return answer(tasks[0], [link(*pair, f"waits for {pair[1]['name']}") for pair in zip(tasks, tasks[1:])],
                  unblock=f"kill {first + length}")


@pytest.fixture
def why(reporter):
    def run(*answers, findings=(), format="text", popen=None, **request):
        once = reporter("why", format, popen=popen)
        once.verdict(*findings, answers=answers, **request)
        return once.finish()

    return run


def test_wait_records_come_first_and_have_the_contract_fields(why):
    deadline = ago(minutes=-1)
    result = why(answer(DEPLOY, CHAIN, finding=digest(1), ends=deadline, **ADVICE),
                 idle(7, count=12, unblock_effect="connect to it"), findings=[job_cycle()], gaps=[BLIND],
                 format="json")
    assert [record["type"] for record in result.records] == ["wait", "wait", "finding", "coverage", "summary"]
    first, second = result.select("wait")
    assert first.keys() == CONTRACT | {"notes", "fix"} and second.keys() == first.keys() | {"advice"}
    assert first["cause"] == {"type": "stopped", "node": first["chain"][-1]["to"]}
    assert [first[field] for field in ("state", "ends", "finding", "unblock")] == [
        "blocked", deadline, digest(1), "kill -CONT 3977  # the backup goes on"]
    assert [(frame["name"], frame["language"]) for frame in first["thread"]["stack"]] == [
        ("wait4", "native"), ("deploy", "native")]
    assert [second[field] for field in ("count", "chain", "unblock", "fix", "finding", "advice")] == [
        12, [], None, None, None, "connect to it"]


def test_text_leads_with_the_first_answer_and_folds_the_rest(why):
    result = why(answer(DEPLOY, CHAIN, **ADVICE), answer(FLOCK, CHAIN[1:], count=3, **ADVICE), path(50, 2),
                 idle(7, count=10), idle(8, count=2), idle(9, "sleeping", state="sleeping", cause="timer"))
    assert result.stdout == """\
pid 4100 (deploy.sh) has waited 14m

  pid 4100 (deploy.sh) waits for its child, pid 4107 (flock)
  pid 4107 (flock)     waits for the lock on /run/app.lock
  /run/app.lock        is held by pid 3977 (backup), which a signal stopped

  Stack       pid 4100 (deploy.sh)
                wait4 < deploy
              pid 3977 (backup)
                write < save_all
  Note        a shell's ^Z stops a job like this
  Unblock     kill -CONT 3977
              # the backup goes on
  Fix         give flock a timeout
  Also        pid 4107 (flock) has waited 14m (3 threads alike)
              pid 50 (step) has waited 14m
                pid 50 (step) waits for pid 51 (step)
                pid 51 (step) waits for pid 52 (step)
                kill 52
  Others      12 threads are idle, waiting for clients on port 8080
              pid 9 (server) is sleeping

Examined 212 processes, 1,840 threads, 2 jobs.
"""


def test_a_shells_stack_and_a_wait_that_was_shown_take_no_room(why):
    shell = {**DEPLOY, "exe": "/usr/bin/bash"}
    nameless = [{"module": "/usr/bin/flock", "offset": hex(offset)} for offset in (16, 32, 48)]
    flock = {**FLOCK, "stack": [*stack("flock"), *nameless, *stack("__libc_start_main", "_start")]}
    chain = [link(shell, flock, "waits for its child"), link(flock, LOCK, "waits for the lock"), CHAIN[2]]
    text = why(answer(shell, chain), answer(flock, chain[1:]), answer(BACKUP, state="sleeping")).stdout
    assert "wait4" not in text and " flock < flock x3\n" in text
    assert "Also" not in text and "Others" not in text


def test_a_sleeper_is_told_in_full_if_it_has_a_chain_or_is_nearly_alone(why):
    text = why(answer(DEPLOY, CHAIN[:1], state="sleeping"), idle(7, count=12)).stdout
    assert text.startswith("pid 4100 (deploy.sh) has waited") and "waits for its child" in text
    assert why(idle(7), idle(8)).stdout.startswith("pid 7 (server) is idle\n")


def test_a_link_that_repeats_the_headline_is_left_out_unless_it_is_a_guess(why):
    for guessed in (False, True):
        only = answer(FLOCK, [{**CHAIN[1], "guessed": guessed}], summary="flock has waited for /run/app.lock")
        assert ("waits for the lock" in why(only).stdout) == guessed


def test_a_terminal_wraps_sentences_but_no_command(why):
    command, sentence = "kill " + "12345 " * 20 + "6", "a sentence that goes on " * 10 + "and ends"
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    why(answer(DEPLOY, CHAIN, summary=sentence, fix=sentence, unblock=command),
        popen={"stdout": theirs, "env": {"NO_COLOR": "1"}})
    os.close(theirs)
    text = ""
    while "Examined" not in text:
        text += os.read(ours, 4096).decode()
    os.close(ours)
    assert [line.split(None, 1) for line in text.splitlines() if len(line) > 80] == [["Unblock", command]]
    assert " ".join(text.split()).count(sentence) == 2


def test_text_of_very_many_answers_fits_a_screen_and_counts_the_rest(why):
    paths = [path(1000 * number, 40) for number in range(1, 31)]
    text = why(*paths, *[idle(port, f"waiting on port {port}", count=2) for port in range(1, 101)]).stdout
    assert len(text.splitlines()) <= 40
    assert "... 31 more links" in text and "waits for pid 1040 (step)" in text
    assert f"and {30 - text.count('has waited')} more threads;" in text
    assert f"and {200 - 2 * text.count('waiting on port')} more idle or sleeping threads;" in text


@pytest.mark.parametrize("format", ["text", "dot", "html"])
def test_the_headline_says_when_all_is_idle(why, format):
    assert "All 12 threads are idle" in why(idle(7, count=12), format=format).stdout
    assert "All 12 threads that could be seen" in why(idle(7, count=12), gaps=[BLIND], format=format).stdout
    assert "No wait to explain" in why(format=format).stdout


@pytest.mark.parametrize("format", ["text", "dot", "html"])
def test_a_finding_repeats_nothing_of_its_answer(why, format):
    victim = link(node("timer", "nightly.timer"), LOCK, "has missed 3 runs", victim=True)
    finding = job_cycle(kind="stopped-holder", certainty="suspected", chain=[*CHAIN[1:], victim], **ADVICE)
    alone = why(answer(DEPLOY, CHAIN, **ADVICE), format=format).stdout
    result = why(answer(DEPLOY, CHAIN, finding=finding["id"], **ADVICE), findings=[finding], format=format)
    assert result.status == 1 and "STOPPED HOLDER (suspected)" in result.stdout
    assert "has missed 3 runs" in result.stdout and "is held by" in alone
    for words in ["is held by", "waits for the lock", "save_all", "kill -CONT", "a timeout", "stops a job"]:
        assert result.stdout.count(words) == alone.count(words), words


@pytest.mark.parametrize("format", ["text", "dot", "html"])
def test_a_cycle_is_shown_once_for_all_its_members(why, format):
    answers = [answer(MEMBERS[n], RING[n:] + RING[:n], cause="cycle") for n in range(3)]
    once = why(answers[0], format=format).stdout.count("waits for member")
    assert once and why(*answers, format=format).stdout.count("waits for member") == once


def test_a_finding_of_another_hang_is_printed_whole(why, check):
    whole, _ = check(job_cycle(), format="text").stdout.split("Findings:")
    assert whole in why(path(50, 2), findings=[job_cycle()]).stdout
    assert why(findings=[job_cycle()]).stdout.startswith(whole)


@pytest.mark.parametrize("command, unjudged, words", [
    ("check", 1234, "1,234 blocked threads were not judged: `hangsnoop why PID`"),
    ("watch", 1, "1 blocked thread was not judged: `hangsnoop why PID`"),
    ("report", 0, "If something hangs, `hangsnoop why PID`")])
def test_no_finding_points_to_why(reporter, command, unjudged, words):
    def run(format):
        once = reporter(command, format)
        once.verdict(unjudged=unjudged)
        return once.finish()

    text = run("text").stdout
    assert "No deadlock or stall found." in text and words in text
    assert run("json").records[-1]["unjudged"] == unjudged


def test_audit_and_why_have_last_lines_of_their_own(reporter, why):
    audit = reporter("audit", "text")
    audit.verdict()
    assert audit.finish().stdout == "No risk found. Examined 212 processes, 1,840 threads, 2 jobs.\n"
    last = why(answer(DEPLOY, CHAIN), gaps=[BLIND], unjudged=2).stdout.splitlines()[-1]
    assert last.startswith("INCOMPLETE") and "found" not in last and "why" not in last


def hostile_answers():
    finding = hostile_finding()
    thread = finding["chain"][0]["from"]
    texts = {field: finding[field] for field in ("summary", "notes", "fix", "unblock_effect")}
    other = node("peer", "peer " + HOSTILE)
    return [answer(thread, finding["chain"][:1], **texts), answer(thread, **texts),
            answer(thread, [link(thread, other, HOSTILE)], unblock=HOSTILE, **texts),
            answer(node("thread", "alone " + HOSTILE), **texts), answer(thread, doing=HOSTILE, state="idle")]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("chosen", [slice(None), slice(-1, None)], ids=["blocked", "idle"])
def test_hostile_text_stays_printable(why, format, chosen):
    output = bytes(why(*hostile_answers()[chosen], format=format).output).decode()
    assert "\u00e9" in output
    assert all(line.isprintable() and not line.startswith("touch") for line in output.split("\n"))


def test_graphviz_draws_each_cause_once(why):
    result = why(answer(DEPLOY, CHAIN), answer(FLOCK, CHAIN[1:]), *hostile_answers(), idle(7, count=12),
                 format="dot")
    graph = json.loads(subprocess.check_output(["dot", "-Tjson"], input=result.output))
    labels = ["".join(step.get("text", "") for step in item["_ldraw_"]) for item in graph["objects"]]
    edges = [(labels[edge["tail"]], labels[edge["head"]]) for edge in graph["edges"]]
    assert [edges.count((one["from"]["name"], one["to"]["name"])) for one in CHAIN] == [1, 1, 1]
    assert [graph["objects"][labels.index(end["name"])]["color"] for end in (DEPLOY, BACKUP)] == [
        "gray50", "firebrick"]
    assert ("alone" + HOSTILE_SHOWN).replace(" ", "") in [label.replace(" ", "") for label in labels]
    assert any("12 threads are idle" in label for label in labels)


@pytest.mark.unsanitized
def test_the_page_in_a_browser(why, family, tmp_path):
    page, browser = tmp_path / "why.html", Browser(family, tmp_path / "profile")
    ring = [link(task(1, "outside"), RING[0]["from"], "waits for the ring"), *RING]
    page.write_bytes(why(answer(DEPLOY, CHAIN, **ADVICE), answer(ring[0]["from"], ring, cause="cycle"),
                         path(50, 40), *hostile_answers(), format="html").output)
    browser.open(page)

    def each(selector, expression="it.textContent"):
        return browser.evaluate(f"[...document.querySelectorAll('{selector}')].map(it => {expression})")

    def causes(section):
        return each(f"section:nth-child({section}) .node:not(.victim)", "it.firstChild.textContent")

    assert not browser.seen("Log.entryAdded") and each("script, [src], [href]") == []
    assert each(".command")[0] == "kill -CONT 3977" and HOSTILE_SHOWN in each("li b")
    assert [causes(1), causes(2), causes(3)] == [
        [BACKUP["name"]], [member["name"] for member in MEMBERS], ["pid 90 (step)"]]
    for corners in each("svg", "[...it.querySelectorAll(`.node`)].map(n => n.getAttribute(`transform`))"):
        assert len(set(corners)) == len(corners)


@pytest.mark.parametrize("format", ["text", "dot", "html"])
def test_answers_name_the_containers_on_their_chains(why, format):
    first = answer({**DEPLOY, **POD}, [link({**DEPLOY, **POD}, {**BACKUP, "container_name": "db"}, "waits")])
    text = why(first, answer({**FLOCK, "container_name": "cron"}), format=format).stdout.replace("\\n", " ")
    for phrase in ("in container web of pod shop/web-0", "in container db", "in container cron"):
        assert text.count(phrase) == 1


@pytest.mark.parametrize("format", ["text", "html"])
def test_an_idle_program_is_named_with_its_container(why, format):
    resting = answer({**DEPLOY, **POD}, state="idle", cause="work", count=12)
    assert "pid 4100 (deploy.sh) is in container web of pod shop/web-0" in why(resting, format=format).stdout
