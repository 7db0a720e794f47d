"""hangsnoop.service, with its default options, through real shutdowns and boots of a host with a separate
/var."""
import json
import re

import pytest

from support import SUITES
from support.service import install_tarball, show, upgradable_packages
from support.stage import SHELL, service, unit

SEPARATE_VAR = """set -e
mke2fs -q -t ext4 -O ^has_journal -d /var /var.img 400M
echo '/var.img /var ext4 loop' >>/etc/fstab
systemctl daemon-reload
systemctl start var.mount
mkdir /var/log/journal
systemctl restart systemd-journald systemd-journal-flush
"""
FILES = {
    # The console has what is logged after /var has gone, too.
    "/etc/systemd/journald.conf.d/console.conf": "[Journal]\nForwardToConsole=yes\nMaxLevelConsole=notice\n",
    # A guest's boot forgets what `systemctl enable` does.
    "/etc/systemd/system/multi-user.target.d/wanted.conf":
        unit(None, [], "Wants=hangsnoop.service below-var.service dbus.service systemd-logind.service",
             "Wants=cron.service ssh.service nginx.service rsyslog.service logrotate.timer"),
    # It is stopped when LUKS would close the device. A loop device goes away with its last user.
    "/etc/systemd/system/below-var.service": service(
        "DefaultDependencies=no", "Before=var.mount umount.target", "PartOf=var.mount", "Type=oneshot",
        "RemainAfterExit=yes",
        "ExecStop=sh -c 'echo below /var: in use=[$(losetup -n -O NAME)] "
        "running=[$(ps -o comm= -C hangsnoop)] >/dev/console'"),
}
STUBBORN = """systemd-run -q -u stubborn sh -c 'trap "" TERM; touch /run/up; exec sleep 9999'
eventually test -e /run/up
"""


def assert_shutdown_was_not_held_up(console):
    assert "below /var: in use=[] running=[hangsnoop]" in console, console
    assert not re.search("Failed unmounting|Waiting for process|ordering cycle", console), console


def explain_a_slow_shutdown(guest, wait_until):
    guest.run(SHELL + STUBBORN)
    guest.power_off()
    wait_until(lambda: "ignores SIGTERM" in guest.console, what="the finding", interval=0.5)
    # It is still alive, so the finding came before systemd's SIGKILL. Waiting for that would take a minute.
    guest.run("kill -KILL $(pgrep -fx 'sleep 9999')")
    guest.boot_again()
    assert_shutdown_was_not_held_up(guest.console)

    entry, = guest.run("journalctl -q -a -o json -b -1 -t hangsnoop HANGSNOOP_TYPE=finding").records
    finding = json.loads(entry["HANGSNOOP_RECORD"])
    assert (finding["kind"], finding["unit"]) == ("job-stalled", "stubborn.service")
    assert "ignores SIGTERM" in finding["summary"]
    assert any(re.search("SIGKILL comes in .*TimeoutStopSec=1m 30s", note) for note in finding["notes"])
    replay = guest.run("hangsnoop report --json /var/lib/hangsnoop/evidence/*.json", check=False)
    assert replay.select("finding", id=finding["id"])


def upgrade_packages(guest):
    guest.push(upgradable_packages(guest.suite), "/root/upgrades")
    guest.run("DEBIAN_FRONTEND=noninteractive dpkg -i --force-depends-version upgrades/*.deb", timeout=300)


@pytest.mark.thorough
@pytest.mark.parametrize("suite", SUITES)
def test_only_a_slow_shutdown_is_reported(new_guest, wait_until, suite):
    guest = new_guest(suite)
    install_tarball(guest, "")
    guest.write_files(FILES)
    guest.run(SEPARATE_VAR + "systemctl start below-var hangsnoop")
    explain_a_slow_shutdown(guest, wait_until)

    upgrade_packages(guest)
    assert (show(guest, "SubState"), show(guest, "NRestarts")) == ("running", "0")
    upgraded = len(guest.console)
    guest.power_off()
    guest.wait_until_off()
    assert_shutdown_was_not_held_up(guest.console[upgraded:])
    # systemd 247 has nothing to probe, which the service says once.
    said = re.findall(r".*hangsnoop[-.[].*", guest.console.split("reboot: Power down")[1])
    assert [line for line in said if guest.systemd_version >= 251 or "the bus's signals" not in line] == []
