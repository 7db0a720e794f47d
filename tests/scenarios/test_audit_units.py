"""How `audit --root` reads units, and which orderings close a cycle."""
import os
from datetime import datetime

import pytest

from support.unit_trees import (AT_BOOT, ETC, LIB, SCRIPT, WHOLE_SYSTEM, auditor, build, incident, oneshot,
                                outcome, places, service)

CALL = "/bin/systemctl restart b.service"
A = oneshot(CALL)
B = service("After=a.service")
AFTER_A = "[Unit]\nAfter=a.service\n"
RELOADS = "ExecStart=/bin/sleep 9\nExecReload=/bin/true"


def units(a=A, b=B, **others):
    """c_target=... is c.target."""
    return {"a.service": a, "b.service": b, **{name.replace("_", "."): text for name, text in others.items()}}


def daemon(*lines, unit=""):
    return service(unit, "\n".join(("ExecStart=/bin/sleep 9", *lines)))


CYCLES = {
    "before": units(oneshot(CALL, "Before=b.service"), service()),
    "before a unit that is not in the tree": {"a.service": oneshot(CALL, "Before=b.service")},
    "list": units(b=service("After=network.target  a.service\nAfter=")),
    "continued, with a comment between": units(b=service("After=x.service \\\n# note\n  a.service")),
    "windows": units(A.replace("\n", "\r\n"), "\ufeff" + B.replace("\n", " \r\n")),
    "spaces": units(b="  [Unit]  \n\tAfter  =  a.service\n"),
    "drop-in": {**units(b=service()), f"{LIB}/b.service.d/x.conf": AFTER_A},
    "drop-in alone": {"a.service": A, "b.service.d/x.conf": AFTER_A},
    "type-wide drop-in": {**units(b=service()), "service.d/x.conf": AFTER_A},
    "prefix drop-in": {"a.service": oneshot("systemctl start b-c-d"), "b-c-d.service": service(),
                       "b-.service.d/x.conf": AFTER_A},
    **{f"prefix drop-in {folder}": {"a.service": oneshot("systemctl start b-c@x"), "b-c@.service": service(),
                                    f"{folder}.service.d/x.conf": AFTER_A}
       for folder in ("b-", "b-@", "b-@x")},
    "transient unit that has a file": units(A0_service=oneshot("systemd-run --unit=b /bin/true")),
    "/etc wins": {**units(), f"{LIB}/b.service": service()},
    "alias of the target": {**units(b=f"-> /{LIB}/real.service"), f"{LIB}/real.service": B},
    "alias of the caller": units(b=service("After=x.service"), x_service="-> a.service"),
    "alias in [Install]": {"a.service": A,
                           "real.service": service("After=a.service", install="Alias=b.service")},
    "linked file": {**units(b="-> /opt/other.service"), "opt/other.service": B},
    "templates": {"a@.service": oneshot("systemctl restart b@%i"),
                  "b@.service": service("After=a@%i.service")},
    "unknown instance": {"a.service": oneshot("sh -c 'systemctl start b@$(id -u)'"), "b@.service": B},
    "escaped instance": {
        "a.service": oneshot("sh -c 'systemctl start $(systemd-escape --template b@.service x)'"),
        "b@.service": B},
    "escaped name": {"a.service": oneshot("systemctl start /srv/my-data"), r"srv-my\x2ddata.mount": AFTER_A},
    "pulled in between": units(b=service("Wants=c.service\nAfter=c.service"), c_service=B),
    "timer between": units(b=service("After=c.service"), c_service=oneshot("/bin/true", "After=a.service"),
                           c_timer="[Timer]\nOnCalendar=minutely\n"),
    "target between": units(b=service("After=c.target"), c_target="[Unit]\nWants=a.service"),
    "target by link": {**units(b=service("After=c.target"), c_target="[Unit]\n"),
                       "c.target.wants/a.service": "-> ../a.service"},
    "starts its own target": units(oneshot("systemctl start c.target", install="WantedBy=c.target"),
                                   c_target="[Unit]\n"),
    "boot": units(oneshot(CALL, install=AT_BOOT), service("After=c.service"),
                  c_service=service("After=a.service", install=AT_BOOT)),
    "after multi-user": units(oneshot(CALL, install=AT_BOOT), service("After=multi-user.target")),
    "early boot": units(oneshot(CALL, "DefaultDependencies=no\nBefore=sysinit.target",
                                install="WantedBy=sysinit.target"), service()),
    "socket before its service": {"b.socket": f"[Socket]\nExecStartPost={CALL}\n", "b.service": service()},
    "through another call": units(b=oneshot("systemctl start c"), c_service=B),
    "two callers": units(b=oneshot("systemctl start a")),
    **{key: units(daemon(f"{key}={CALL}")) for key in ("ExecCondition", "ExecStartPre", "ExecStartPost",
                                                       "ExecReload", "ExecStop", "ExecStopPost")},
    **{kind: units(service(body=f"Type={kind}\nExecStart={CALL}")) for kind in ("forking", "notify")},
    **{f"prefix {prefix}": units(oneshot(prefix + CALL)) for prefix in ("-", "+", "!!", ":", "-+")},
    "prefix @": units(oneshot("@/bin/systemctl name restart b")),
    "second command": units(oneshot(f"/bin/true ; {CALL}")),
    "variables": units(oneshot("/bin/systemctl $WORDS ${U}.service",
                               more='Environment="WORDS=-q start" U=b')),
    "sh -c": units(oneshot("/bin/sh -c 'for u in b; do systemctl start $$u; done'")),
    "stop reloads what it is after": units(daemon("ExecStop=systemctl reload b", unit="After=b.service"),
                                           service(body=RELOADS)),
    "stop stops what it is after": units(daemon("ExecStop=systemctl stop b", unit="After=b.service"),
                                         service()),
    "stop, with many later units": units(daemon("ExecStop=systemctl stop b", unit="After=b.service"),
                                         service("Before=c.service d.service e.service")),
    "stop stops a mount that an earlier unit needs": units(
        daemon("ExecStop=systemctl stop data.mount", unit="After=b.service"),
        service("RequiresMountsFor=/data"), data_mount="[Mount]\nWhat=tmpfs\nWhere=/data\n"),
    "requisite is checked in its turn": units(b=service("Requisite=c.service\nAfter=c.service"), c_service=B),
    "shutdown": units(daemon("ExecStop=systemctl stop b", unit="After=c.service"), service(),
                      c_service=service("After=b.service", install=AT_BOOT)),
    "starts itself": units(oneshot("systemctl start %n")),
    "restarts itself": units(daemon("ExecStartPost=systemctl restart %N")),
    "reloads itself": units(daemon("ExecReload=systemctl reload a")),
    "stops itself twice": units(daemon("ExecStop=systemctl stop a")),
}
CLEAN = {
    "no ordering": units(b=service("Wants=a.service")),
    "the other way": units(oneshot(CALL, "After=b.service"), service()),
    "comment": units(b=service("#After=a.service\n; After=a.service")),
    "wrong section": units(b=service(body="After=a.service")),
    "wrong case": units(b=service("after=a.service")),
    "quoted": units(b=service('After="a.service"')),
    "swallowed by a backslash": units(b=service("Description=x \\\nAfter=a.service")),
    "overridden": {**units(b=service()), f"{LIB}/b.service": B},
    "drop-in overridden": {**units(b=service()), f"{LIB}/b.service.d/x.conf": AFTER_A,
                           "b.service.d/x.conf": "-> /dev/null"},
    "not a drop-in": {**units(b=service()), "b.service.d/x.conf.bak": AFTER_A},
    "command replaced": {**units(), "a.service.d/x.conf": "[Service]\nExecStart=\nExecStart=/bin/true\n"},
    "masked target": {**units(b="-> /dev/null"), f"{LIB}/b.service": B},
    "masked caller": {**units(a=""), f"{LIB}/a.service": A},
    "other instance": {"a.service": oneshot("systemctl start b@1"), "b@.service": service(),
                       "b@2.service.d/x.conf": AFTER_A},
    "requisite pulls nothing in": units(b=service("Requisite=c.service\nAfter=d.service"),
                                        c_service=service("Wants=d.service"), d_service=B),
    "requisite starts nothing at boot": units(oneshot(CALL, install=AT_BOOT), service("After=c.service"),
                                              c_service=B,
                                              d_service=service("Requisite=c.service", install=AT_BOOT)),
    "no job between": units(b=service("After=c.service"), c_service=B),
    "target without defaults": units(b=service("After=c.target"),
                                     c_target="[Unit]\nDefaultDependencies=no\nWants=a.service"),
    "not enabled": {**units(oneshot(CALL, install=AT_BOOT), service("After=multi-user.target")),
                    **WHOLE_SYSTEM},
    "both at boot": units(oneshot(CALL, install=AT_BOOT), service(install=AT_BOOT)),
    "cannot reload": {**units(oneshot("systemctl reload b")), **WHOLE_SYSTEM},
    "simple": units(service(body=f"ExecStart={CALL}")),
    "after READY=1": units(service(body=f"Type=notify\nExecStart=sh -c 'systemd-notify --ready; {CALL}'")),
    "stop stops a later unit": units(daemon("ExecStop=systemctl stop b")),
    "oneshot's ExecStop is in its start job": units(
        oneshot("/bin/true", "After=b.service", "ExecStop=systemctl restart b"), service()),
    "stops itself": units(oneshot("systemctl stop a")),
    "conflicts with its caller": units(b=service("After=a.service\nConflicts=a.service")),
}


@pytest.fixture
def audit(hangsnoop, tmp_path):
    return auditor(hangsnoop, tmp_path)


@pytest.mark.parametrize("name", [*CYCLES, *CLEAN])
def test_ordering(audit, name):
    result = audit({**CYCLES, **CLEAN}[name])
    assert outcome(result) == ("cycle" if name in CYCLES else "clean"), result
    assert len(result.findings) <= 1 and not result.select("coverage"), result


def test_the_finding_says_where_and_what_to_do(audit):
    finding, = audit(incident()).findings
    assert (finding["certainty"], finding["ends"], finding["unblock"]) == ("risk", "never", "")
    assert finding["units"] == ["a.service", "b.service"]
    assert places(finding) == ["a.service:5", "sync.sh:2", "b.service:2"]
    assert "--no-block" in finding["fix"] and "TimeoutStartSec=" in finding["fix"]
    assert audit({}, "--fail-on", "suspected").status == 0


def test_the_fingerprint_outlives_moved_lines_and_trees(hangsnoop, tmp_path):
    scripts = ("systemctl start b", "\n\nsystemctl start b.service", "systemctl restart b")
    results = [auditor(hangsnoop, tmp_path / str(i))(incident(script)) for i, script in enumerate(scripts)]
    first, moved, other = (result.findings[0]["fingerprint"] for result in results)
    assert first == moved != other


@pytest.mark.parametrize("files, seconds", [
    (incident(more="TimeoutStartSec=1min 5"), 65),
    (incident(more="TimeoutSec=2 hours"), 7200),
    (incident("timeout -k 1 20s systemctl start b", more="TimeoutStartSec=30"), 20),
    (units(b=service("After=a.service\nJobTimeoutSec=7")), 7),
    (units(daemon(f"ExecStartPost={CALL}")), 90),
    (units(daemon(f"ExecStop={CALL}", "TimeoutStartSec=1", "TimeoutStopSec=12")), 12),
    ({**units(daemon(f"ExecReload={CALL}")), "etc/systemd/system.conf.d/x.conf":
      "[Manager]\nDefaultTimeoutStartSec=15s\n"}, 15),
    ({**incident(), "etc/systemd/system.conf": "[Manager]\nDefaultTimeoutStartSec=15s\n"}, None),
    (units(daemon(f"ExecStartPre={CALL}", "TimeoutStartSec=infinity")), None),
    (units(daemon(f"ExecStartPre={CALL}", "TimeoutStartSec=0")), None),
])
def test_what_would_end_it(audit, files, seconds):
    finding, = audit(files).findings
    if seconds is None:
        assert finding["ends"] == "never"
    else:
        ends, since = (datetime.fromisoformat(finding[field]) for field in ("ends", "since"))
        assert round((ends - since).total_seconds()) == seconds


def healed(script="systemctl --no-block try-restart b", unit="", body="Restart=on-failure",
           timer="OnCalendar=*:0/2", **others):
    return {**incident(script), "b.service": daemon(body, unit=unit), "a.timer": f"[Timer]\n{timer}\n",
            **{name.replace("_", "."): text for name, text in others.items()}}


@pytest.mark.parametrize("files, wanted", [
    (healed(), "abandoned"),
    (healed(body="", unit="StartLimitIntervalSec=1h"), "abandoned"),
    (healed(body="Restart=always\nStartLimitIntervalSec=0"), "abandoned"),
    (healed(body="", unit="StartLimitBurst=2", timer="OnBootSec=1"), "abandoned"),
    ({**healed(unit="FailureAction=reboot"), "b.service.d/x.conf": "[Unit]\nFailureAction=none\n"},
     "abandoned"),
    (healed(unit="FailureAction=reboot\nStartLimitAction=none"), "clean"),
    (healed(body=""), "clean"),
    (healed(body="Restart=always\nRestartSec=5"), "clean"),
    (healed(unit="StartLimitIntervalSec=0"), "clean"),
    (healed("systemctl reset-failed b; systemctl --no-block restart b"), "clean"),
    (healed("systemctl --no-block try-restart b; systemctl is-active b || systemctl --no-block start b"),
     "clean"),
    (healed(b_socket="[Socket]\nListenStream=/run/b\n"), "clean"),
    (healed(c_service=service("Upholds=b.service")), "clean"),
])
def test_try_restart_as_the_only_healer(audit, files, wanted):
    assert outcome(audit(files)) == wanted


@pytest.mark.parametrize("timer, seconds", [("OnCalendar=*:0/2", 120), ("OnUnitActiveSec=45s", 45),
                                            ("OnCalendar=*-*-* *:*:00", 60), ("OnCalendar=hourly", 3600),
                                            ("OnCalendar=Mon..Fri 6,18:30", 43200)])
def test_the_advised_window_comes_from_the_healers_period(audit, timer, seconds):
    finding, = audit(healed(timer=timer)).findings
    assert f"a.service runs every {seconds}s" in finding["fix"] and "reset-failed" in finding["fix"]
    assert f"StartLimitIntervalSec={seconds}s" in finding["fix"]


@pytest.mark.parametrize("folder", ["deploy", "sys"])
def test_a_folder_that_only_holds_units(hangsnoop, tmp_path, folder):
    files = {f"./{folder}/{os.path.basename(name)}": text for name, text in incident().items()}
    finding, = auditor(hangsnoop, tmp_path)(files).findings
    assert f"{tmp_path}/{folder}/sync.sh" in [link["file"] for link in finding["chain"]]


def test_a_unit_that_another_folders_hides_is_a_gap(audit):
    assert outcome(audit({"dev/a.service": service(), "prod/a.service": service()})) == "clean"
    result = audit({"prod/a.service": A, "prod/b.service": B})
    assert outcome(result) == "gap" and result.select("coverage")[0]["subject"].endswith("prod/a.service")


def test_a_call_is_quoted_with_its_instance(audit):
    finding, = audit({**incident("service b@x restart"), "b@.service": B}).findings
    assert "`service b@x restart`" in finding["summary"]


@pytest.mark.parametrize("link", ["{outside}", "../../../../outside.sh", "sync.sh"])
def test_links_never_lead_out_of_the_root(hangsnoop, tmp_path, link):
    (tmp_path / "outside.sh").write_text("systemctl restart b\n")
    files = {**incident(), SCRIPT: "-> " + link.format(outside=tmp_path / "outside.sh")}
    assert outcome(auditor(hangsnoop, tmp_path / "root")(files)) == "gap"


@pytest.mark.parametrize("text, cause", [("[Unit\nAfter=a.service\n", "section header"),
                                         (B.encode("utf-16"), "UTF-16"), (B + "#" * (1 << 20), "1 MiB")],
                         ids=["header", "utf-16", "huge"])
def test_a_unit_that_cannot_be_loaded_is_named(audit, text, cause):
    result = audit(units(b=text))
    assert outcome(result) == "gap" and "b.service" in result.stdout and cause in result.stdout


def test_a_fifo_is_not_opened(hangsnoop, tmp_path):
    os.mkfifo(build(tmp_path, {"a.service": A}) / ETC / "b.service")
    assert outcome(auditor(hangsnoop, tmp_path)({})) == "gap"


def test_a_wrong_root_is_not_a_clean_one(hangsnoop, tmp_path):
    assert outcome(auditor(hangsnoop, tmp_path)({})) == "gap"
    result = hangsnoop("audit", "--root", tmp_path / "missing")
    assert result.status == 3 and "missing" in result.stderr


@pytest.mark.parametrize("reset, wanted", [("", "clean"), ("ConditionHost=", "gap")])
def test_a_missing_program_is_expected_only_under_a_condition(audit, reset, wanted):
    unit = oneshot("/opt/missing.sh", f"ConditionPathExists=/opt/missing.sh\n{reset}")
    assert outcome(audit({"a.service": unit, **WHOLE_SYSTEM})) == wanted


def test_unit_narrows_the_report(audit):
    files = units(c_service=oneshot("/opt/missing.sh"), d_service=service())
    assert [outcome(audit(files, "--unit", name)) for name in "bcd"] == ["cycle", "gap", "clean"]


def test_thousands_of_units(audit):
    files = {f"a{i}.service": oneshot(f"systemctl start b{i}", install=AT_BOOT) for i in range(2000)}
    files.update({f"b{i}.service": service(f"After=a{i // 100 * 100}.service") for i in range(2000)})
    result = audit(files, "--timeout", "100s")
    assert len(result.findings) == 20 and not result.select("coverage")
