"""What is sent to the journal, read from a socket that stands where journald's would."""
import json
import os
import re
import shutil
import socket
import threading

import pytest

from support import ROOT
from support.alerting import KINDS
from support.made_up import (BLIND, HOSTILE_SHOWN, LAST_RUN, POD, hang, hostile_finding, job_cycle, process,
                             with_mount)


class Journal:
    def __init__(self, run):
        (run / "systemd/journal").mkdir(parents=True)
        self.settings = {"journal": True, "wrapper": with_mount("--bind", run, "/run")}
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        folder = os.open(run / "systemd/journal", os.O_PATH)
        self.socket.bind(f"/proc/self/fd/{folder}/socket")  # The whole path can be too long for an address.
        os.close(folder)
        self._entries = []
        self._reader = threading.Thread(target=self._read, daemon=True)

    def _read(self):
        while datagram := self.socket.recv(1 << 18):
            self._entries.append(dict(line.split("=", 1) for line in datagram.decode().splitlines()))

    def listen(self):
        self._reader.start()
        return self.settings

    def entries(self, type=None):
        """All that was sent. Nothing more is taken afterwards."""
        self.socket.shutdown(socket.SHUT_RD)
        self._reader.join()
        return [entry for entry in self._entries if type in (None, entry["HANGSNOOP_TYPE"])]


@pytest.fixture
def journal(tmp_path):
    made = Journal(tmp_path / "run")
    with made.socket:
        yield made


@pytest.fixture
def catalog(run, tmp_path):
    """catalog(id) is that entry of the shipped catalog, as journalctl reads it."""
    (tmp_path / "usr/lib/systemd/catalog").mkdir(parents=True)
    shutil.copy(ROOT / "packaging/hangsnoop.catalog", tmp_path / "usr/lib/systemd/catalog")
    assert run(["journalctl", "--root", tmp_path, "--update-catalog"]).status == 0
    return lambda id: run(["journalctl", "--root", tmp_path, "--dump-catalog", id]).stdout


def test_each_type_has_a_catalog_entry_whose_fields_it_fills(reporter, journal, catalog):
    watch = reporter(**journal.listen())
    watch.do("ready")
    watch.do("events", count=1)
    watch.verdict(hostile_finding(), gaps=[BLIND])
    watch.verdict(absence="exited")
    printed = watch.finish().records
    assert [json.loads(entry["HANGSNOOP_RECORD"]) for entry in journal.entries()] == printed
    finding, = journal.entries("finding")
    assert (finding["PRIORITY"], finding["HANGSNOOP_UNIT"]) == ("3", HOSTILE_SHOWN)
    assert len({entry["MESSAGE_ID"] for entry in journal.entries()}) == 6
    for entry in journal.entries():
        text = catalog(entry["MESSAGE_ID"])
        assert "Defined-By: hangsnoop" in text
        assert set(re.findall(r"@(\w+)@", text)) <= set(entry)


def test_each_kind_has_its_catalog_entry(check, journal, catalog):
    check(*(job_cycle(number, kind=kind) for number, kind in enumerate(KINDS)), **journal.listen())
    ids = {entry["HANGSNOOP_KIND"]: entry["HANGSNOOP_CATALOG_ID"] for entry in journal.entries("finding")}
    assert [f"-- {ids[kind]}" for kind in KINDS if f"Subject: {kind}: " not in catalog(ids[kind])] == []


def test_a_finding_has_fields_for_its_cause(check, journal):
    check(hang(process(**POD), **LAST_RUN), **journal.listen())
    entry, = journal.entries("finding")
    fields = {"SEVERITY": "critical", "WORKLOAD": "pod shop/web-0", "PROGRAM": "server",
              "CONTAINER_NAME": "web", "POD_NAME": "web-0", "POD_NAMESPACE": "shop",
              "EXIT": LAST_RUN["exit"], "LOG": LAST_RUN["log"][-1]}
    assert {name: entry.get(f"HANGSNOOP_{name}") for name in fields} == fields
    assert entry["MESSAGE"].endswith(
        "; last run: exited with status 1; pid 7 is in container web of pod shop/web-0")


def test_the_priority_follows_the_severity(reporter, journal):
    watch, stray = reporter(**journal.listen()), process(unit="session-4.scope")
    for finding in (hang(stray, certainty="risk"), hang(stray), hang(stray, process(8, unit="db.service"))):
        watch.verdict(finding)
    watch.finish()
    assert [(entry["PRIORITY"], entry["HANGSNOOP_SEVERITY"]) for entry in journal.entries("finding")] == [
        ("5", "info"), ("4", "warning"), ("3", "critical")]


def test_only_news_pages_even_over_a_restart(reporter, journal, tmp_path):
    settings = journal.listen()
    for scans in ([{"certainty": "suspected"}, {}], [{}, {}], [{"pids": [4100, 4107, 5000]}]):
        watch = reporter(state_dir=tmp_path, **settings)
        for fields in scans:
            watch.verdict(job_cycle(**fields))
        assert watch.finish().findings
    assert [entry["PRIORITY"] for entry in journal.entries("finding")] == ["3", "3", "6"]
    assert not journal.entries("resolved")


def test_a_finding_pages_when_its_acceptance_ends(reporter, journal, tmp_path):
    (tmp_path / "accept").write_text(job_cycle()["fingerprint"])
    watch = reporter(accept_file=tmp_path / "accept", **journal.listen())
    watch.verdict(job_cycle())
    (tmp_path / "accept").write_text("")
    watch.do("reload")
    watch.verdict(job_cycle())
    assert watch.finish().status == 2
    assert [entry["PRIORITY"] for entry in journal.entries("finding")] == ["6", "3"]


def test_the_rate_limit_delays_findings_and_counts_the_rest(reporter, journal):
    watch = reporter(**journal.listen())
    findings = [job_cycle(number) for number in range(70)]
    watch.do("events", count=80)
    watch.verdict(*findings)
    watch.verdict(*findings, after=30)
    watch.finish()
    told = [entry["HANGSNOOP_ID"] for entry in journal.entries("finding")]
    assert sorted(told) == [f["id"] for f in findings]
    assert len(journal.entries("event")) == 50
    assert [entry["HANGSNOOP_COUNT"] for entry in journal.entries("coverage")] == ["30"]


def test_nothing_is_logged_twice(reporter, journal, tmp_path):
    settings = journal.listen()
    with open(tmp_path / "stream", "w") as stream:
        status = os.fstat(stream.fileno())
        environment = {**os.environ, "JOURNAL_STREAM": f"{status.st_dev}:{status.st_ino}"}
        for popen in ({"stdout": stream}, {}):
            watch = reporter(popen={"env": environment, **popen}, **settings)
            watch.verdict(job_cycle())
            assert len(watch.finish().findings) == (0 if popen else 1)
    assert (tmp_path / "stream").read_text() == ""
    assert len(journal.entries("finding")) == 2


def test_a_stalled_journal_holds_nothing_up(reporter, journal):
    watch = reporter(**journal.settings)
    for _ in range(40):
        assert watch.do("events", count=50, unit="u" * 2000, after=30) < 8 << 20
    watch.verdict(job_cycle())
    assert watch.finish().status == 2
