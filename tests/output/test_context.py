"""What a finding says besides its waits: containers and pods, and a unit's last run."""
import html
import subprocess

import pytest

from support.made_up import HOSTILE, HOSTILE_SHOWN, LAST_RUN, POD, hang, job_cycle, process


def readable(result, format):
    """The output with the format's escapes and line breaks undone."""
    if format == "dot":
        subprocess.run(["dot", "-Tsvg"], input=result.output, check=True, capture_output=True)
        return result.stdout.replace("\\n", " ")
    return html.unescape(result.stdout) if format == "html" else result.stdout


@pytest.mark.parametrize("names, phrase", [
    (POD, "container web of pod shop/web-0"),
    ({"container_id": "5e" * 32, "pod_uid": "0b-7e"}, "container 5e5e5e5e5e5e of pod 0b-7e"),
    ({"container_id": "5e" * 32, "container_name": "db"}, "container db"),
    ({"pod_name": "web-0"}, "pod web-0")])
@pytest.mark.parametrize("format", ["text", "dot", "html"])
def test_a_finding_names_its_container_and_pod(check, format, names, phrase):
    assert f" in {phrase}" in readable(check(hang(process(**names)), format=format), format)


def test_text_names_each_container_once_and_counts_the_rest(check):
    victims = [process(pid, container_name=f"c{pid // 2}") for pid in range(20, 40)]
    text = check(hang(process(**POD), *victims), format="text").stdout
    assert "  Container   pid 7 is in container web of pod shop/web-0\n" \
           "              pid 20 is in container c10\n              pid 22 is in container c11\n" in text
    assert "is in container c14\n              and 5 more;" in text


@pytest.mark.parametrize("format", ["text", "json", "dot", "html"])
def test_the_last_run_comes_before_the_chain(check, format):
    text = readable(check(job_cycle(kind="restart-loop", **LAST_RUN), format=format), format)
    places = [text.index(part) for part in (LAST_RUN["exit"], *LAST_RUN["log"], "pid 4100")]
    assert places == sorted(places)


def test_a_graph_with_a_long_log_is_still_drawn(check):
    finding = job_cycle(exit=HOSTILE, log=[f"line {number} " + "&" * 5000 for number in range(99)])
    result = check(finding, format="dot")
    drawn = subprocess.run(["dot", "-Tsvg"], input=result.output, check=True, capture_output=True).stdout
    assert b"line 98 " in drawn and b"line 0 " not in drawn and b"<script>" not in drawn


@pytest.mark.parametrize("format", ["text", "html"])
@pytest.mark.parametrize("finding", [job_cycle(exit=HOSTILE), job_cycle(log=[HOSTILE]),
                                     hang(process(container_name=HOSTILE))])
def test_a_hostile_line_stays_text(check, format, finding):
    result = check(finding, format=format)
    assert HOSTILE_SHOWN in readable(result, format)
    assert "\x1b" not in result.stdout and (format == "text" or "<script>" not in result.stdout)
