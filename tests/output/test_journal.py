"""What is sent to the journal, read from a socket that stands where journald's would."""
import json
import os
import re
import shutil
import socket
import threading

import pytest

from support import ROOT
from support.made_up import BLIND, HOSTILE_SHOWN, hostile_finding, job_cycle, with_mount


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


def test_each_type_has_a_catalog_entry_whose_fields_it_fills(reporter, journal, run, tmp_path):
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

    (tmp_path / "usr/lib/systemd/catalog").mkdir(parents=True)
    shutil.copy(ROOT / "packaging/hangsnoop.catalog", tmp_path / "usr/lib/systemd/catalog")
    assert run(["journalctl", "--root", tmp_path, "--update-catalog"]).status == 0
    for entry in journal.entries():
        text = run(["journalctl", "--root", tmp_path, "--dump-catalog", entry["MESSAGE_ID"]]).stdout
        assert "Defined-By: hangsnoop" in text
        assert set(re.findall(r"@(\w+)@", text)) <= set(entry)


def test_only_news_pages_even_over_a_restart(reporter, journal, tmp_path):
    settings = journal.listen()
    for scans in ([{"certainty": "suspected"}, {}], [{}, {}], [{"pids": [4100, 4107, 5000]}]):
        watch = reporter(state_dir=tmp_path, **settings)
        for fields in scans:
            watch.verdict(job_cycle(**fields))
        assert watch.finish().findings
    assert [entry["PRIORITY"] for entry in journal.entries("finding")] == ["4", "3", "6"]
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
