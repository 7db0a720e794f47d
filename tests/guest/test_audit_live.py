"""`audit` beside the real systemd: the same reading of unit files, and the same hangs."""
import pytest

from support.unit_trees import oneshot, service

pytestmark = pytest.mark.one_suite

ETC = "/etc/systemd/system"
BODY = "[Service]\nExecStart=/bin/sleep 9\n"
# Each may or may not order its unit after a.service: systemd says which.
SPELLINGS = [
    "[Unit]\nAfter=a.service\n",
    "[Unit]\r\nAfter=a.service\r\n",
    "[Unit]\rAfter=a.service\r",
    "\ufeff[Unit]\nAfter=a.service\n",
    "\ufeff# note\r\n[Unit]\r\nAfter=x.service \\\r\n a.service\r\n",
    " [Unit] \n\tAfter \t= \ta.service \n",
    "[ Unit ]\nAfter=a.service\n",
    "[unit]\nAfter=a.service\n",
    "[Unit]\nafter=a.service\n",
    "After=a.service\n",
    "[Unit]\nAfter a.service\n",
    "[Unit]\nAfter=a\n",
    "[Unit]\nAfter=x.service,a.service\n",
    "[Unit]\nAfter=\"a.service\"\n",
    "[Unit]\nAfter=a.service\nAfter=\n",
    "[Unit]\nAfter=x.service # a.service\n",
    "[Unit]\nAfter=x.service\\\na.service\n",
    "[Unit]\nAfter=a.\\\nservice\n",
    "[Unit]\nAfter=x.service \\\n# note\n; note\n a.service\n",
    "[Unit]\nAfter=x.service \\\n\n a.service\n",
    "[Unit]\nAfter=x.service \\ \n a.service\n",
    "[Unit]\n# note \\\nAfter=a.service\n",
    "[Unit]\nDescription=x \\\nAfter=a.service\n",
    "[Unit]\nDescription=x \\\\\nAfter=a.service\n",
    "[Unit]\nAfter=a.service \\",
    "[Unit]\nAfter=%j.service\n",
    "[Unit]\nAfter=alias.service\n",
]


def assert_same_orderings(guest, names):
    """a.service starts these units. Returns how many of them are after it."""
    shown = guest.run(f"systemctl daemon-reload; systemctl show -p After --value {' '.join(names)}").stdout
    lists = [line.split() for line in shown.splitlines() if line]
    assert len(lists) == len(names)
    ordered = {name for name, after in zip(names, lists) if "a.service" in after}
    result = guest.hangsnoop("audit", "--json", "--root", "/", "--timeout", "100s")
    assert {unit for finding in result.findings for unit in finding["units"]} - {"a.service"} == ordered
    return len(ordered)


def test_unit_files_are_read_as_systemd_reads_them(any_guest):
    names = [f"b{number}-a.service" for number in range(len(SPELLINGS))]
    files = {f"{ETC}/{name}": text + "\n" + BODY if text[0] in "\ufeffA" else BODY + text
             for name, text in zip(names, SPELLINGS)}
    any_guest.write_files({**files, f"{ETC}/a.service": oneshot(f"systemctl start {' '.join(names)}")})
    any_guest.run(f"ln -s a.service {ETC}/alias.service")
    assert 10 < assert_same_orderings(any_guest, names) < len(names) - 10


def test_drop_ins_apply_where_systemd_applies_them(any_guest):
    folders = ["{}-b@x", "{}-b@", "{}-b@y", "{}-b", "{}-", "{}-@", "{}-@x", "{}-@y", "{}"]
    names = [f"u{number}-b@x.service" for number in range(len(folders))]
    files = {f"{ETC}/a.service": oneshot(f"systemctl start {' '.join(names)}")}
    for number, folder in enumerate(folders):
        files[f"{ETC}/u{number}-b@.service"] = BODY
        files[f"{ETC}/{folder.format(f'u{number}')}.service.d/x.conf"] = "[Unit]\nAfter=a.service\n"
    any_guest.write_files(files)
    assert assert_same_orderings(any_guest, names) == 5


def test_a_stock_host_is_silent_and_the_incident_is_flagged_until_fixed(guest):
    def audit():
        return guest.hangsnoop("audit", "--json", "--timeout", "100s")

    stock = audit()
    assert stock.status == 0 and not stock.select("coverage"), stock
    examined = stock.select("summary")[0]["examined"]
    assert examined["units"] > 150 and examined["processes"] > 5

    guest.write("/usr/local/bin/sync.sh", "#!/bin/sh\nsystemctl try-restart exporter\n")
    exporter = "ExecStart=/bin/sleep infinity\nRestart=on-failure"
    guest.units({"sync.service": oneshot("/usr/local/bin/sync.sh"),
                 "sync.timer": "[Timer]\nOnCalendar=minutely\n",
                 "exporter.service": service("After=sync.service", exporter)})
    result = audit()
    assert result.status == 1
    assert sorted(finding["kind"] for finding in result.findings) == ["job-cycle", "unit-abandoned"]

    unprivileged = guest.run("chmod 700 /usr/local/bin/sync.sh; runuser -u nobody -- "
                             "/usr/local/bin/hangsnoop audit --json --timeout 100s", check=False)
    assert unprivileged.status == 3, unprivileged
    assert {gap["reason"] for gap in unprivileged.select("coverage")} == {"not-examined", "privileges"}

    guest.write("/usr/local/bin/sync.sh", "#!/bin/sh\nsystemctl is-active --quiet exporter || "
                "{ systemctl reset-failed exporter; systemctl --no-block restart exporter; }\n")
    assert audit().status == 0


def test_only_the_predicted_ring_loses_a_job(any_guest):
    """The stock units are in the tree too, and must add no finding."""
    def group(name, wanted):
        return {f"{name}.target": "[Unit]\nWants=" + " ".join(f"{name}{i}.service" for i in range(wanted)),
                **{f"{name}{i}.service": service(f"After={name}{(i + 1) % 3}.service") for i in range(3)}}

    units = {**group("ring", 3), **group("open", 2)}
    any_guest.write_files({f"{ETC}/{name}": text for name, text in units.items()})
    result = any_guest.hangsnoop("audit", "--json", "--root", "/", "--timeout", "100s")
    finding, = result.findings
    assert (finding["kind"], finding["units"]) == ("job-dropped", [f"ring{i}.service" for i in range(3)])
    assert not result.select("coverage", blind=True), result
    states = any_guest.run("systemctl start ring.target; systemctl start open.target; "
                           "systemctl is-active open0 open1 ring0 ring1 ring2").stdout.split()
    assert states[:2] == ["active"] * 2 and sorted(states[2:]) == ["active", "active", "inactive"]


def test_the_timeout_holds_on_a_filesystem_that_does_not_answer(guest):
    guest.run("mkdir -p /srv/units /srv/tree/etc; bindfs /srv/units /srv/tree/etc; "
              "kill -STOP $(pidof bindfs)")
    result = guest.hangsnoop("audit", "--json", "--root", "/srv/tree", "--timeout", "0.1s")
    assert result.status == 3 and result.select("coverage", reason="timeout", subject="units"), result


def pair(name, caller, target, **others):
    """The units of one case. NAME in their text keeps them apart from the other cases'."""
    return {f"{name}-{unit.replace('_', '.')}": text.replace("NAME", name)
            for unit, text in dict(a_service=caller, b_service=target, **others).items()}


def remaining(command, unit="", key="ExecStop"):
    return oneshot("/bin/true", unit, f"RemainAfterExit=yes\n{key}={command}\nTimeoutSec=infinity")


START_B = oneshot("systemctl start NAME-b")
AFTER_A = service("After=NAME-a.service")
# name: (units, what is started first, the job that is tried)
CASES = {
    "pulled": (dict(caller=START_B, target=service("Wants=NAME-c.service\nAfter=NAME-c.service"),
                    c_service=AFTER_A), "", "start NAME-a"),
    "unpulled": (dict(caller=START_B, target=service("After=NAME-c.service"), c_service=AFTER_A), "",
                 "start NAME-a"),
    "target": (dict(caller=START_B, target=service("After=NAME-c.target"),
                    c_target="[Unit]\nWants=NAME-a.service\n"), "", "start NAME-c.target"),
    "stopslater": (dict(caller=oneshot("systemctl stop NAME-b"), target=AFTER_A), "NAME-b", "start NAME-a"),
    "stopsearlier": (dict(caller=remaining("systemctl stop NAME-b", "After=NAME-b.service"),
                          target=service()),
                     "NAME-a NAME-b", "stop NAME-a"),
    "stopstarts": (dict(caller=remaining("systemctl start NAME-b"), target=AFTER_A), "NAME-a", "stop NAME-a"),
    "reload": (dict(caller=remaining("systemctl start NAME-b", key="ExecReload"), target=AFTER_A), "NAME-a",
               "reload NAME-a"),
    "itself": (dict(caller=oneshot("systemctl start NAME-a"), target=service()), "", "start NAME-a"),
    "unordered": (dict(caller=oneshot("systemctl --job-mode=ignore-dependencies start NAME-b"),
                       target=AFTER_A),
                  "", "start NAME-a"),
    "oneshotstop": (dict(caller=oneshot("/bin/true", "After=NAME-b.service",
                                        "ExecStop=systemctl start NAME-b"),
                         target=service()), "", "start NAME-a"),
}


@pytest.mark.unsanitized
def test_what_is_predicted_hangs_and_the_rest_does_not(guest, wait_until):
    guest.units({unit: text for name, (units, _, _) in CASES.items() for unit,
                 text in pair(name, **units).items()})
    result = guest.hangsnoop("audit", "--json", "--root", "/", "--timeout", "100s")
    predicted = {finding["units"][0].split("-")[0] for finding in result.findings}
    assert predicted == {"pulled", "target", "stopsearlier", "stopstarts", "reload", "itself"}

    guest.run("systemctl start " + " ".join(first.replace("NAME", name) for name,
                                            (_, first, _) in CASES.items()))
    for verb in ("start", "stop", "reload"):
        guest.run(f"systemctl --no-block {verb} " + " ".join(
            job.split()[1].replace("NAME", name) for name, (_, _, job) in CASES.items()
            if job.startswith(verb)))

    def only_the_predicted_are_stuck():
        jobs = [line.split() for line in guest.run("systemctl list-jobs --no-legend").stdout.splitlines()]
        held = {unit.split("-")[0] for _, unit, _, state in jobs
                if unit.endswith("-b.service") and state == "waiting"}
        return {job[1].split("-")[0] for job in jobs} == predicted and held == predicted - {"itself"}

    wait_until(only_the_predicted_are_stuck, interval=0.5)
