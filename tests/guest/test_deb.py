"""The Debian package through its life, with Prometheus watching."""
import json

from support import wait_until
from support.job_cycles import incident_b
from support.service import METRICS, Journal, Prometheus, push_deb, show
from support.stage import assert_explains, stage, wait_until_freed

HANG = "HangsnoopProvenHang"
OPTIONS = f'HANGSNOOP_OPTIONS="--metrics-listen {METRICS}"\n'
LAST_SCAN = "hangsnoop_last_scan_timestamp_seconds"


def wait_for_scan(guest, prometheus):
    now = float(guest.run("date +%s.%N").stdout)
    wait_until(lambda: prometheus.value(LAST_SCAN) > now, what="a new scan", interval=0.5)


def install(guest):
    push_deb(guest)
    guest.run("dpkg -i dependencies/*.deb hangsnoop.deb")
    assert (show(guest, "ActiveState"), show(guest, "UnitFileState")) == ("active", "enabled")
    guest.write("/etc/default/hangsnoop", OPTIONS)
    guest.run("systemctl restart hangsnoop")


def assert_is_logged(guest, journal, finding):
    entry, = [entry for entry in journal.entries if entry.get("HANGSNOOP_TYPE") == "finding"]
    assert {"MESSAGE_ID": "ee816e4c2d00425d97ef1cf92f386407", "PRIORITY": "3", "HANGSNOOP_ID": finding["id"],
            "HANGSNOOP_KIND": "job-cycle", "_SYSTEMD_UNIT": "hangsnoop.service"}.items() <= entry.items()
    explained = guest.run("journalctl -x -u sync_b.service").stdout
    assert "hangsnoop found a job-cycle (proven)" in explained and f"Fix: {finding['fix']}" in explained


def upgrade(guest):
    old = show(guest, "MainPID")
    guest.run("dpkg -i hangsnoop.deb")
    assert show(guest, "MainPID") not in (old, "0")
    assert guest.read("/etc/default/hangsnoop").decode() == OPTIONS


def freeze_until_restarted(guest):
    pid, fed = show(guest, "MainPID"), show(guest, "WatchdogTimestampMonotonic")
    wait_until(lambda: show(guest, "WatchdogTimestampMonotonic") != fed, what="a scan", interval=0.5)
    assert (show(guest, "WatchdogUSec"), show(guest, "NRestarts")) == ("2min", "0")
    # Shortening the watchdog only now keeps a slow guest from tripping it.
    guest.run(f"kill -STOP {pid}; "
              f"NOTIFY_SOCKET=/run/systemd/notify systemd-notify --pid={pid} WATCHDOG_USEC=1000000")
    wait_until(lambda: show(guest, "NRestarts") == "1" and show(guest, "SubState") == "running", interval=1)
    assert "Watchdog timeout" in guest.run("journalctl -u hangsnoop").stdout


def saved_finding(guest):
    entry, = json.loads(guest.read("/var/lib/hangsnoop/open-findings.json"))["open"]
    return entry["record"]


def reload_a_bad_list(guest, journal):
    pid = show(guest, "MainPID")
    guest.run("echo nonsense >/etc/hangsnoop/accept; systemctl reload hangsnoop")
    journal.wait_for_text("/etc/hangsnoop/accept:1")
    assert show(guest, "MainPID") == pid


def purge(guest):
    pid = show(guest, "MainPID")
    guest.run(f"test -d /proc/{pid} && dpkg -P hangsnoop && ! test -d /proc/{pid}")
    assert not guest.run("find /etc /var/lib /usr/lib/systemd -name '*hangsnoop*'").stdout


def test_from_installation_to_purge(guest):
    scene = incident_b("sync")
    guest.run("rm -r /opt/hangsnoop /usr/local/bin/hangsnoop")
    install(guest)
    journal, prometheus = Journal(guest), Prometheus(guest, "/usr/share/hangsnoop/prometheus-alerts.yml")

    stage(guest, scene)
    finding = journal.wait_for("finding", certainty="proven")
    assert_explains(finding, scene)
    assert_is_logged(guest, journal, finding)
    assert not journal.select("coverage"), journal
    page = prometheus.wait_for(HANG)
    assert page["labels"]["unit"] == "sync_b.service"

    for restart in (upgrade, freeze_until_restarted):
        restart(guest)
        wait_for_scan(guest, prometheus)
        assert prometheus.alert(HANG)["activeAt"] == page["activeAt"], "the alert began anew"
    kept = saved_finding(guest)
    assert finding["timeline"] and all(kept[name] == finding[name] for name in ("id", "since", "timeline"))
    assert (journal.select("finding"), journal.select("resolved")) == ([finding], [])

    guest.run(finding["unblock"])
    wait_until_freed(guest, scene)
    journal.wait_for("resolved", id=finding["id"], since=finding["since"], reason="recovered")
    wait_until(lambda: not prometheus.alert(HANG), what="the alert to clear", interval=0.5)
    reload_a_bad_list(guest, journal)

    purge(guest)
    prometheus.wait_for("HangsnoopWatcherDown", "pending")
    # The rule waits for a minute.
    guest.run("date -s '+1 minute'")
    prometheus.wait_for("HangsnoopWatcherDown")
