"""build/dist runs where nothing is installed, and leaves no trace in the commands that it starts."""
import shutil

import pytest

from support import DIST, ROOT

pytestmark = pytest.mark.unsanitized


def test_runs_in_an_empty_root(run, tmp_path):
    shutil.copytree(DIST, tmp_path / "dist")
    (tmp_path / "proc").mkdir()
    result = run(["unshare", "--mount-proc", f"--root={tmp_path}", "--pid", "--fork",
                  "/dist/hangsnoop", "--version"])
    assert result.stdout.startswith("hangsnoop "), result


def test_listens_with_its_own_libmicrohttpd_or_says_that_it_is_missing(run, tmp_path):
    shutil.copytree(DIST, tmp_path / "dist")
    (tmp_path / "proc").mkdir()
    listen = ["unshare", "--mount-proc", f"--root={tmp_path}", "--pid", "--net", "--fork", "/dist/hangsnoop",
              "watch", "--json", "--probes", "off", "--metrics-listen", ":9465", "--duration", "1s"]
    result = run(listen)
    assert result.select("ready"), result
    (tmp_path / "dist/lib/libmicrohttpd.so.12").unlink()
    result = run(listen)
    assert result.status == 3 and "needs libmicrohttpd" in result.stderr, result


def test_tarball_runs_from_an_odd_folder_through_a_link(run, tmp_path):
    folder = tmp_path / "a b:c;d"
    folder.mkdir()
    tarball = max(ROOT.glob("build/hangsnoop-*.tar.gz"), key=lambda path: path.stat().st_mtime)
    assert run(["tar", "-xzf", tarball, "-C", folder]).status == 0
    program, = folder.glob("*/hangsnoop")
    (tmp_path / "link").symlink_to(program)
    result = run([tmp_path / "link", "--version"], env={"LD_DEBUG": "files"})
    assert result.stdout.startswith("hangsnoop "), result
    loaded = [line for line in result.stderr.splitlines() if "calling init: /" in line]
    assert loaded and all(str(folder) in line for line in loaded)


def test_each_library_has_its_licence():
    packages = [line.split(":")[0] for line in (DIST / "lib/licenses/SOURCES").read_text().splitlines()]
    assert {"libc6", "libbpf1", "libsystemd0"} <= set(packages)
    assert all((DIST / "lib/licenses" / package).stat().st_size for package in packages)


def test_command_sees_our_name_and_its_own_environment(any_guest):
    def environment(text):
        return {line for line in text.splitlines() if not line.startswith(("_=", "SHLVL="))}

    guest = any_guest
    guest.run("hangsnoop watch --json -- sh -c 'cat /proc/$PPID/comm >/tmp/parent; env >/tmp/env'")
    assert guest.read("/tmp/parent") == b"hangsnoop\n"
    assert environment(guest.read("/tmp/env").decode()) == environment(guest.run("sh -c env").stdout)
