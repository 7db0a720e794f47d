"""What goes wrong at boot: rings of orderings, waits for the end of boot, and Debian's `service`."""
import pytest

from support.unit_trees import AT_BOOT, LIB, WHOLE_SYSTEM, auditor, oneshot, outcome, places, service

WANTS_ALL = "[Unit]\nWants=engine.service agent.service setup.service\n"
RING = {"engine.service": service("After=setup.service"), "agent.service": service("After=engine.service"),
        "setup.service": service("After=agent.service")}
WAIT = "systemctl is-system-running --wait"


@pytest.fixture
def audit(hangsnoop, tmp_path):
    return auditor(hangsnoop, tmp_path)


def test_a_ring_is_shown_with_each_ordering(audit):
    finding, = audit({**RING, "app.target": WANTS_ALL}).findings
    assert (finding["kind"], finding["certainty"]) == ("job-dropped", "risk")
    assert finding["units"] == sorted(RING)
    assert sorted(places(finding)) == [f"{name}:2" for name in sorted(RING)]
    assert "app.target is started" in finding["summary"] and "remove After=" in finding["fix"]


def test_a_ring_keeps_its_fingerprint_however_it_is_written_and_started(hangsnoop, tmp_path):
    backwards = {name: service(f"Before={later}.service", install=AT_BOOT)
                 for name, later in zip(RING, ("agent", "setup", "engine"))}
    first, second = (auditor(hangsnoop, tmp_path / str(i))(files).findings[0]
                     for i, files in enumerate(({**RING, "app.target": WANTS_ALL}, backwards)))
    assert first["fingerprint"] == second["fingerprint"] and "at boot" in second["summary"]


def test_a_ring_of_required_jobs_fails_the_whole_start(audit):
    finding, = audit({**RING, "app.target": WANTS_ALL.replace("Wants", "Requires")}).findings
    assert "the whole start would fail" in finding["summary"]


RINGS = {
    "before basic.target": {"a.service": service("Before=basic.target", install=AT_BOOT)},
    "socket after a service": {"a.socket": "[Unit]\nAfter=b.service\n[Install]\nWantedBy=sockets.target\n",
                               "b.service": service(install=AT_BOOT)},
    "local mount after a service": {"srv.mount": "[Unit]\nRequires=b.service\nAfter=b.service\n"
                                                 "[Install]\nWantedBy=local-fs.target\n",
                                    "b.service": service()},
    "pulled in by a member": {"a.service": service("Wants=b.service\nAfter=b.service"),
                              "b.service": service("After=a.service")},
    "template": {"a@.service": service("Wants=b@%i.service\nAfter=b@%i.service"),
                 "b@.service": service("After=a@%i.service")},
}
NO_RINGS = {
    "never started together": RING,
    "one is not wanted": {**RING, "app.target": "[Unit]\nWants=engine.service agent.service\n"},
    "one is masked": {**RING, "app.target": WANTS_ALL, "setup.service": "-> /dev/null"},
    "only the pulls form a ring": {"a.service": service("Requires=b.service"),
                                   "b.service": service("Requires=a.service\nAfter=a.service")},
    "early, without defaults": {"a.service": service("DefaultDependencies=no\nBefore=basic.target",
                                                     install=AT_BOOT)},
    "after the target that wants it": {"a.service": service("After=multi-user.target", install=AT_BOOT)},
    "network mount after a service": {
        "srv.mount": "[Unit]\nRequires=b.service\nAfter=b.service\n[Mount]\nType=nfs\n"
                     "[Install]\nWantedBy=remote-fs.target\n", "b.service": service()},
    "after a unit that the tree lacks": {
        "a.service": service("DefaultDependencies=no\nWants=x.service\nAfter=x.service\n"
                             "Before=sysinit.target",
                             install="WantedBy=sysinit.target")},
}


@pytest.mark.parametrize("name", [*RINGS, *NO_RINGS])
def test_ring(audit, name):
    result = audit({**RINGS, **NO_RINGS}[name])
    assert outcome(result) == ("dropped" if name in RINGS else "clean") and len(result.findings) <= 1, result


@pytest.mark.parametrize("files, wanted", [
    ({"a.service": oneshot(WAIT, install=AT_BOOT)}, "cycle"),
    ({"a.service": oneshot(WAIT, "After=multi-user.target", install=AT_BOOT)}, "cycle"),
    ({"a.service": oneshot(WAIT), "b.service": oneshot("systemctl --no-block start a", install=AT_BOOT)},
     "cycle"),
    ({"a.service": oneshot(WAIT), "a.timer": "[Timer]\nOnBootSec=1\n[Install]\nWantedBy=timers.target\n"},
     "cycle"),
    ({"a.service": oneshot("sh -c 'until systemctl is-system-running; do sleep 1; done'", install=AT_BOOT)},
     "gap"),
    ({"a.service": oneshot(WAIT)}, "gap"),
    ({"a.service": oneshot(WAIT, install=AT_BOOT), **WHOLE_SYSTEM}, "clean"),
    ({"a.service": service(body=f"ExecStart={WAIT}", install=AT_BOOT)}, "clean"),
    ({"a.service": oneshot("systemctl is-system-running", install=AT_BOOT)}, "clean"),
    ({"a.service": oneshot(f"sh -c '{WAIT} &'", install=AT_BOOT)}, "clean"),
])
def test_a_wait_for_the_end_of_boot(audit, files, wanted):
    result = audit(files)
    assert outcome(result) == wanted, result


OLD_HELPERS = {"usr/sbin/service": '#!/bin/sh\nargs="--job-mode=ignore-dependencies"\n'}


@pytest.mark.parametrize("call, more, wanted", [
    ("service b restart", {}, "cycle"),
    ("invoke-rc.d b start", {}, "cycle"),
    ("service b force-reload", {}, "cycle"),
    ("sh -c '/etc/init.d/b restart'", {}, "cycle"),
    ("service b reload", {}, "clean"),
    ("service b restart", OLD_HELPERS, "clean"),
])
def test_service_keeps_the_orderings_of_boot(audit, call, more, wanted):
    """Only during boot does c have a job."""
    files = {"a.service": oneshot(call, install=AT_BOOT), "b.service": service("After=c.service"),
             "c.service": service("After=a.service", install=AT_BOOT)}
    assert outcome(audit({**files, **more})) == wanted


@pytest.mark.parametrize("line, more, status, blind", [
    (f".include /{LIB}/base.inc", {}, 1, [False]),
    (f".include ../../../{LIB}/base.inc\r", {"usr/lib/systemd/libsystemd-shared-239.so": ""}, 1, []),
    (f".include /{LIB}/base.inc", {"usr/lib/systemd/libsystemd-shared-252.so": ""}, 0, [False]),
    (".include /missing", {}, 3, [True]),
    (".include b.service", {}, 3, [True]),
])
def test_include(audit, line, more, status, blind):
    result = audit({"a.service": oneshot("systemctl start b"), "b.service": f"{line}\n{service()}",
                    f"{LIB}/base.inc": "[Unit]\nAfter=a.service\n", **more})
    assert (result.status, [gap["blind"] for gap in result.select("coverage")]) == (status, blind), result
