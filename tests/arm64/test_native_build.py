"""`make` on arm64 itself."""
import pytest

from support import ROOT
from support.answers import until
from support.hangs import functions, only_finding

HOUR = 3600
SOURCES = "Makefile LICENSE LICENSES README.md bpf docs include packaging user vmlinux".split()
PACKAGES = [line for line in (ROOT / "scripts/packages.txt").read_text().splitlines() if line[0] != "#"]


@pytest.mark.thorough
@pytest.mark.timeout(2 * HOUR)
def test_it_builds_its_packages_and_they_work(new_guest, libc):
    guest = new_guest(packages=PACKAGES, memory=2048, dist=False)
    for name in SOURCES:
        guest.push(ROOT / name, f"/src/{name}")
    # The guest's packages are not configured, so there is no cc. To optimise would take three times as long.
    guest.run("make -C /src -j2 CC=gcc CFLAGS=-O0 dist deb", timeout=HOUR)
    guest.run("ls /src/build/hangsnoop-*-aarch64.tar.gz")
    fields = guest.run("dpkg-deb --field /src/build/hangsnoop_*_arm64.deb Architecture Depends").stdout
    assert "Architecture: arm64" in fields and "libbpf1 (>=" in fields

    ring = guest.spawn(f"exec {guest.push_program(libc('2.36').compile('mutex_ring'))}")
    for program in "/src/build/hangsnoop", "/src/build/dist/hangsnoop":
        result = until(lambda: guest.run(f"{program} check --json --pid {ring.pid}", check=False),
                       lambda result: result.findings)
        assert "take_two" in functions(only_finding(result, "lock-cycle")) and not result.select("coverage")
