"""The service's own files are on the filesystem that hangs."""
import re

import pytest

from support.service import METRICS, install_tarball

pytestmark = pytest.mark.one_suite

SCRAPE = f"exec 3<>/dev/tcp/{METRICS.replace(':', '/')}; " \
         "printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3"
TEXTFILE = "/var/lib/prometheus/node-exporter/hangsnoop.prom"


def metric(guest, pattern):
    values = re.findall(rf"^hangsnoop_{pattern}\S* (\S+)$", guest.run(SCRAPE).stdout, re.M)
    return max(map(float, values), default=0)


@pytest.mark.parametrize("any_guest, files", [("bullseye", ""), ("bookworm", f"--metrics-file {TEXTFILE}"),
                                              ("trixie", "")],
                         indirect=["any_guest"], ids=["5.10", "6.1", "6.12"])
def test_the_service_reports_it_and_saves_its_evidence_after_the_thaw(any_guest, wait_until, files):
    guest = any_guest
    install_tarball(guest, f"--min-age 1s --metrics-listen {METRICS} {files}")
    guest.run(f"mkdir -p $(dirname {TEXTFILE}); systemctl start hangsnoop")
    guest.wait_until("[ -e /var/lib/hangsnoop/open-findings.json ]")
    guest.run("fsfreeze -f /")
    victim = guest.spawn("exec touch /new")
    wait_until(lambda: metric(guest, 'findings{kind="kernel-stall"') == 1, interval=0.5)
    scanned = metric(guest, "last_scan")
    wait_until(lambda: metric(guest, "last_scan") > scanned + 2, interval=0.5)
    assert metric(guest, 'findings{kind="kernel-stall"') == 1
    # Only a file that is written at every scan meets the freeze before a finding tells of it.
    stuck = guest.run("cat /proc/$(pgrep -x hangsnoop)/task/*/stack | grep -c percpu_rwsem_wait", check=False)
    assert int(stuck.stdout) == bool(files)

    guest.run("fsfreeze -u /")
    assert victim.wait().status == 0
    wait_until(lambda: metric(guest, 'findings{kind="kernel-stall"') == 0, interval=0.5)
    guest.wait_until("hangsnoop report /var/lib/hangsnoop/evidence/*.json | grep -q '/ is frozen'")
    guest.wait_until("""grep -q '"open":\\[\\]' /var/lib/hangsnoop/open-findings.json""")
