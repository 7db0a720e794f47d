"""hangsnoop.service in a guest: its packages, its journal, and a Prometheus that scrapes it."""
import json
import re
import shlex
from dataclasses import replace

from . import debian
from .cache import cached, call
from .process import wait_until
from .processors import X86_64
from .slow_jobs import POLLS_FOR_FILE
from .unit_faults import FAULTS

PROMETHEUS = "127.0.0.1:9090"
METRICS = "127.0.0.1:9465"
# These need kprobes, the journal, and a user's manager and journal, which a sandbox or a pod could hide.
FAR_REACHING = [replace(POLLS_FOR_FILE, says=["only runs sleep"]),
                *(scene for scene in FAULTS if scene.name in ("crashed", "user-crashed"))]


def built(pattern, processor=X86_64):
    return max(processor.output.glob(pattern), key=lambda path: path.stat().st_mtime)


def push_deb(guest):
    """Copies the package, and those of its dependencies that the guest lacks: it has no network."""
    deb = built("hangsnoop_*.deb", guest.processor)
    wanted = re.findall(r"(?:^|, )([^ ,\n]+)", call("dpkg-deb", "--field", deb, "Depends"))
    installed = guest.run("dpkg-query -W -f '${Package} '").stdout.split()
    missing = sorted(set(wanted) - set(installed))
    folder = cached(f"deb-dependencies{guest.processor.suffix}", missing,
                    lambda to: debian.download(guest.suite, missing, to, guest.processor.debian))
    guest.push(folder, "/root/dependencies")
    guest.push(deb, "/root/hangsnoop.deb")


def upgradable_packages(suite):
    """A folder of packages that a guest already has. dpkg treats installing them again as an upgrade: it
    replaces libc and the library that hangsnoop probes, re-executes systemd, and restarts services."""
    packages = ["libc6", "systemd", "dbus", "cron"] + ["libsystemd-shared"] * (suite != "bullseye")
    return cached(f"upgrades-{suite}", packages, lambda folder: debian.download(suite, packages, folder))


def install_tarball(guest, options):
    guest.push(built("hangsnoop-*.tar.gz", guest.processor), "/root/hangsnoop.tar.gz")
    guest.run("tar -xzf hangsnoop.tar.gz && hangsnoop-*/install && rm -r hangsnoop-* /opt/hangsnoop")
    # As a shell's user writes it, and as an editor on Windows saves it.
    guest.write("/etc/default/hangsnoop", f'\ufeffexport HANGSNOOP_OPTIONS="{options}"\r\n')


def show(guest, name):
    return guest.run(f"systemctl show -P {name} hangsnoop").stdout.strip()


class Journal:
    """Follows what the service logs."""

    def __init__(self, guest):
        self._follower = guest.spawn("exec journalctl -f -n all -a -o json -t hangsnoop")

    @property
    def entries(self):
        return self._follower.records

    def select(self, type, **fields):
        records = [json.loads(entry["HANGSNOOP_RECORD"]) for entry in self.entries
                   if entry.get("HANGSNOOP_TYPE") == type]
        return [record for record in records if fields.items() <= record.items()]

    def wait_for(self, type, test=lambda record: True, **fields):
        return wait_until(lambda: list(filter(test, self.select(type, **fields))), what=self, interval=0.2)[0]

    def wait_for_text(self, text):
        self._follower.wait_for_text(text)

    def __repr__(self):
        return "an entry after:\n" + "\n".join(str(entry["MESSAGE"]) for entry in self.entries)


class Prometheus:
    """The guest's own, with the installed rules."""

    def __init__(self, guest, rules):
        self._guest = guest
        guest.write("/root/prometheus.yml", json.dumps({
            "global": {"scrape_interval": "2s", "evaluation_interval": "1s"}, "rule_files": [rules],
            "scrape_configs": [{"job_name": "hangsnoop", "static_configs": [{"targets": [METRICS]}]}]}))
        self._server = guest.spawn("exec prometheus --config.file=/root/prometheus.yml "
                                   f"--storage.tsdb.path=/root/data --web.listen-address={PROMETHEUS}")

    def _get(self, path):
        self._server.wait_for_text("Server is ready")
        request = f"exec 3<>/dev/tcp/{PROMETHEUS.replace(':', '/')}; " \
                  f"printf 'GET %s HTTP/1.0\\r\\n\\r\\n' {shlex.quote('/api/v1/' + path)} >&3; cat <&3"
        return json.loads(self._guest.run(request).stdout.partition("\r\n\r\n")[2])["data"]

    def value(self, metric):
        return next((float(series["value"][1]) for series in self._get(f"query?query={metric}")["result"]), 0)

    def alert(self, name, state="firing"):
        return next((alert for alert in self._get("alerts")["alerts"]
                     if (alert["labels"]["alertname"], alert["state"]) == (name, state)), None)

    def wait_for(self, name, state="firing"):
        return wait_until(lambda: self.alert(name, state), what=f"{name} to be {state}", interval=0.5)
