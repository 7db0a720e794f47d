"""The graph in Graphviz, and the page in Chromium."""
import base64
import hashlib
import itertools
import json
import re
import subprocess

import pytest

from support.browser import Browser
from support.made_up import (BLIND, HOSTILE, HOSTILE_GAP, HOSTILE_SHOWN, hostile_finding, job_cycle, link,
                             lock_leak, node)


def ring(size, victims=0):
    threads = [node("thread", f"thread {n} of a program with a very long name indeed") for n in range(size)]
    chain = [link(threads[n], threads[(n + 1) % size], "waits") for n in range(size)]
    chain += [link(node("unit", f"victim {n}"), threads[n * 3 % min(size, 7)], "waits", victim=True)
              for n in range(victims)]
    return job_cycle(100 + size, chain=chain)


def test_graphviz_draws_the_cycle_and_names_as_they_are(check):
    bare = lock_leak(chain=[], summary="x" * 50_000)
    result = check(job_cycle(), hostile_finding(), bare, gaps=[BLIND], format="dot")
    graph = json.loads(subprocess.check_output(["dot", "-Tjson"], input=result.output))
    labels = ["".join(step.get("text", "") for step in item["_ldraw_"]) for item in graph["objects"]]
    edges = {(labels[edge["tail"]], labels[edge["head"]]) for edge in graph["edges"]}
    assert {("sync.service", "pid 4100"), ("pid 4100", "pid 4107"), ("pid 4107", "exporter.service"),
            ("exporter.service", "sync.service"), ("sync.timer", "sync.service")} < edges
    assert HOSTILE_SHOWN.replace(" ", "") in [label.replace(" ", "") for label in labels]
    assert "fork-lock-leak" in labels and any(label.startswith("NOT SEEN") for label in labels)
    assert result.status == 2


def test_the_policy_names_the_style_sheet(check):
    page = check(format="html").stdout
    digest = hashlib.sha256(re.search("<style>(.*)</style>", page)[1].encode()).digest()
    assert re.search("style-src '(.*?)'", page)[1] == "sha256-" + base64.b64encode(digest).decode()


@pytest.fixture
def browser(family, tmp_path):
    return Browser(family, tmp_path / "profile")


@pytest.mark.unsanitized
def test_the_page_in_a_browser(check, browser, tmp_path):
    page = tmp_path / "report.html"
    findings = [job_cycle(), lock_leak(), hostile_finding(), ring(2), ring(5, 6), ring(60, 40)]
    page.write_bytes(check(*findings, gaps=[HOSTILE_GAP], host=HOSTILE, format="html").output)
    colours = {}
    for scheme in ("dark", "light"):
        browser.open(page, scheme)
        colours[scheme] = browser.evaluate("getComputedStyle(document.body).backgroundColor")
    assert colours == {"dark": "rgb(17, 20, 24)", "light": "rgb(246, 247, 249)"}
    assert [sent["request"]["url"] for sent in browser.seen("Network.requestWillBeSent")] == [page.as_uri()]
    assert not browser.seen("Log.entryAdded")

    def each(selector, expression):
        return browser.evaluate(f"[...document.querySelectorAll('{selector}')].map(it => {expression})")

    assert each("script, [src], [href]", "1") == []
    assert each("h1", "it.textContent") == [f"hangsnoop: {HOSTILE_SHOWN}"]
    assert HOSTILE_SHOWN in each("li b", "it.textContent")
    assert each("section:first-child .node", "it.firstChild.textContent") == [
        "sync.service", "pid 4100", "pid 4107", "exporter.service", "sync.timer"]
    assert each("section:first-child .edge text", "it.textContent") == list("12345")
    visible = browser.evaluate("document.body.innerText")
    assert "skipped releasing the malloc locks" in visible and "#1  __malloc_fork_lock_parent" in visible
    assert "68 more are not drawn" in visible

    assert all(each(".node text", "it.getBBox().width < it.parentNode.querySelector(`rect`).getBBox().width"))
    bounds = "[it, ...it.querySelectorAll(`rect, circle`)].map(s => s.getBoundingClientRect().toJSON())"
    for frame, *shapes in each("svg", bounds):
        assert all(frame["left"] <= s["left"] < s["right"] <= frame["right"]
                   and frame["top"] <= s["top"] < s["bottom"] <= frame["bottom"] for s in shapes)
        for a, b in itertools.combinations(shapes, 2):
            assert any(one["right"] <= other["left"] or one["bottom"] <= other["top"]
                       for one, other in [(a, b), (b, a)])

    browser.evaluate("document.body.append(document.createRange().createContextualFragment("
                     "'<script>ran = 1</script>'))")
    assert browser.evaluate("typeof ran") == "undefined"
