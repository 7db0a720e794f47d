"""`make install`, `make uninstall` and the tarball's installer, into folders of the test's own."""
import os
import shutil

import pytest

from support import DIST, ROOT
from support.cache import call
from support.hangs import only_finding, settle
from support.made_up import with_mount

pytestmark = pytest.mark.unsanitized


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.mark.thorough
def test_a_clone_installs_a_program_that_explains_a_hang(run, spawn, libc, tmp_path):
    origin, clone, prefix = tmp_path / "origin", tmp_path / "clone", tmp_path / "prefix"
    shutil.copytree(ROOT, origin, ignore=lambda folder, _: [".git", "build"] if folder == str(ROOT) else [])
    call("sh", "-c", "git init -q && git add -A && git -c user.name=test -c user.email=test commit -qm tree",
         cwd=origin)
    call("git", "clone", "-q", f"file://{origin}", clone)
    # Optimising would double the time.
    call("make", "-C", clone, f"-j{os.cpu_count()}", "install", f"PREFIX={prefix}", "CFLAGS=-O0")
    assert not call("git", "-C", clone, "status", "--porcelain")
    call("make", "-C", clone, "install", f"DESTDIR={tmp_path}/staged", "PREFIX=/usr")
    assert {"usr/bin/hangsnoop", "etc/default/hangsnoop"} <= files_in(tmp_path / "staged")
    call("make", "-C", clone, "uninstall", f"DESTDIR={tmp_path}/staged", "PREFIX=/usr")
    assert not files_in(tmp_path / "staged")
    shutil.rmtree(clone)

    hung = spawn([libc("2.36").compile("mutex_ring"), 2])
    settle(hung.pid, "futex*3")
    check = run([prefix / "bin/hangsnoop", "check", "--json", "--pid", hung.pid], cwd="/")
    assert only_finding(check, "lock-cycle")["pids"] == [hung.pid]
    unit = (prefix / "lib/systemd/system/hangsnoop.service").read_text()
    assert f"ExecStart={prefix}/bin/hangsnoop watch --journal --accept {prefix}/etc/hangsnoop/accept" in unit


def test_edited_settings_outlive_an_upgrade_and_a_removal(run, tmp_path):
    root = tmp_path / "a folder"
    environment = {"PATH": os.defpath, "DESTDIR": str(root)}
    call(DIST / "install", env=environment)
    (root / "etc/hangsnoop/accept").write_text("# ours\n")
    call(DIST / "install", env=environment)
    assert run([root / "usr/local/bin/hangsnoop", "--version"]).stdout.startswith("hangsnoop ")
    assert "Kept" in call(DIST / "install", "--remove", env=environment)
    assert files_in(root) == {"etc/hangsnoop/accept"}
    assert (root / "etc/hangsnoop/accept").read_text() == "# ours\n"


@pytest.mark.parametrize("prefix", ["local", "/opt/my tools", "/opt/100%"])
def test_a_prefix_that_would_break_the_unit_is_refused(run, tmp_path, prefix):
    result = run([DIST / "install"], env={"PATH": os.defpath, "DESTDIR": f"{tmp_path}/", "PREFIX": prefix})
    assert result.status == 1 and prefix in result.stderr
    assert not files_in(tmp_path)


def test_the_tarball_works_without_proc(run):
    without_proc = [*with_mount("-t", "tmpfs", "none", "/proc"), DIST / "hangsnoop"]
    assert run([*without_proc, "run", "--deadline", "0.2s", "--", "sleep", "1000"]).status == 124
    check = run([*without_proc, "check", "--pid", os.getpid()])
    assert check.status == 3 and "/proc" in check.stdout + check.stderr


def test_the_tarball_has_the_licence_of_each_library():
    sources = (DIST / "lib/licenses/SOURCES").read_text()
    for library, package in [("libmnl.so.0", "libmnl0"), ("libseccomp.so.2", "libseccomp2")]:
        assert (DIST / "lib" / library).exists() and (DIST / "lib/licenses" / package).exists()
        assert f"{package}: Debian source package" in sources
