"""The severity of one real deadlock, by how systemd has started it."""
from support import wait_until
from support.alerting import site_labels

STARTS = {"ring.service": "systemd-run --unit ring", "run-": "systemd-run",
          "try.scope": "systemd-run --scope --unit try"}


def test_only_the_deadlock_of_a_service_is_critical(guest, libc):
    ring = guest.push_program(libc("2.36").compile("mutex_ring"))
    for start in STARTS.values():
        guest.spawn(f"{start} {ring} 2")

    def all_found():
        findings = guest.hangsnoop("check", "--json", "--metrics-file", "/run/metrics").findings
        return len(findings) == len(STARTS) and findings

    severities = {start: finding["severity"] for finding in wait_until(all_found) for start in STARTS
                  if finding["unit"].startswith(start)}
    assert severities == {"ring.service": "critical", "run-": "warning", "try.scope": "warning"}
    alerting = site_labels(guest.read("/run/metrics").decode())
    assert {(labels["program"], labels.get("workload")) for labels in alerting} == {
        ("mutex_ring", "ring.service"), ("mutex_ring", None)}
