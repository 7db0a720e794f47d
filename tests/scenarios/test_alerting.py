"""A real hang, through `watch` and Prometheus to its alert."""
from support.alerting import Prometheus
from support.made_up import free_port


def test_an_alert_names_a_real_deadlock(target, program, watch, hangsnoop, start, tmp_path, wait_until):
    hung, port = target(program("mutex_ring 2"), "futex*3"), free_port()
    watcher = watch("--pid", hung.pid, "--probes", "off", "--metrics-listen", f"127.0.0.1:{port}",
                    "--evidence-dir", tmp_path / "evidence")
    prometheus = Prometheus(start, tmp_path, port)
    finding = watcher.wait_for("finding", certainty="proven")
    alert, = wait_until(prometheus.alerts)
    # Whether the tests run in a service, a container or a login decides the severity.
    assert {"alertname": "HangsnoopProvenHang", "program": "mutex_ring", "site": finding["site"],
            "severity": finding["severity"]}.items() <= alert["labels"].items()
    assert "mutex_ring is in a deadlock" in alert["annotations"]["summary"]
    hung.command.stop()
    wait_until(lambda: not prometheus.alerts())
    row, = hangsnoop("report", "--json", tmp_path / "evidence").select("evidence")
    assert row["id"] == finding["id"]
