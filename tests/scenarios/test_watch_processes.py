"""The life of a finding under `watch`, and what becomes of the command."""
import signal

import pytest

from support.hangs import assert_clean, patched_bytes, threads_of

SHELL = ["--probes", "off", "--", "sh", "-c"]


def test_a_hang_is_told_once_and_resolved_when_it_exits(target, program, watch, ring):
    late = target(program("mutex_ring"), "sleep", gated=True)
    watcher = watch("--pid", ring.pid, "--pid", late.pid)
    first = watcher.wait_for("finding", pids=[ring.pid])
    # Each later record takes another scan, in which the first hang is seen again.
    late.open_gate()
    second = watcher.wait_for("finding", pids=[late.pid])
    late.command.stop(signal.SIGKILL)
    watcher.wait_for("resolved", id=second["id"], reason="exited")

    assert watcher.stop().status == 0
    assert len(watcher.select("finding", id=first["id"])) == 1
    assert not watcher.select("resolved", id=first["id"])
    assert [watcher.records[0]["type"], watcher.records[-1]["type"]] == ["ready", "summary"]
    assert all(record["schema"] == 1 and record["time"] for record in watcher.records)


def test_a_hang_that_ends_is_resolved_as_recovered(target, program, watch):
    hung = target(program("rescued_cycle"), "sleep futex*2", gated=True)
    watcher = watch("--pid", hung.pid)
    finding = watcher.wait_for("finding", kind="lock-cycle")
    hung.open_gate().settle("pause")
    assert watcher.wait_for("resolved", id=finding["id"])["reason"] == "recovered"


def test_a_libc_that_is_mapped_later_is_probed(target, program, watch, incident_libc, wait_until, tmp_path):
    racer = program("force_init_race victim", incident_libc)
    launcher = target([*program("exec_at_gate"), tmp_path / "second", *racer], "sleep", gated=True)
    watcher = watch("--pid", launcher.pid)
    launcher.open_gate().settle("sleep futex")
    wait_until(lambda: patched_bytes(launcher.pid, incident_libc.path))
    (tmp_path / "second").touch()
    assert watcher.wait_for("finding", kind="fork-lock-leak")["timeline"]


def test_duration_ends_the_command_and_the_worst_finding_sets_the_status(watch, program):
    watcher = watch("--duration", "3s", "--preserve-status", "--", *program("mutex_ring"))
    pid, = watcher.wait_for("finding", kind="lock-cycle")["pids"]
    assert watcher.wait().status == 2
    assert not threads_of(pid)
    assert not watcher.select("resolved")
    assert "locked" in watcher.stderr


@pytest.mark.parametrize("script, command_status", [("exit 0", 0), ("exit 42", 42), ("kill -USR1 $$", 138)])
def test_the_commands_status_is_kept_only_on_request(hangsnoop, script, command_status):
    result = hangsnoop("watch", "--json", *SHELL, script)
    assert_clean(result)
    assert result.records[-1]["command_status"] == command_status
    assert hangsnoop("watch", "--preserve-status", *SHELL, script).status == command_status


def test_the_command_keeps_its_stdout_unless_that_carries_json(hangsnoop):
    assert "spoken" in hangsnoop("watch", *SHELL, "echo spo''ken").stdout
    result = hangsnoop("watch", "--json", *SHELL, "echo spo''ken")
    assert "spoken" in result.stderr and "spoken" not in result.stdout


def test_watch_without_bpf_says_so_and_still_finds_a_hang(start, without_bpf, ring):
    watcher = start([*without_bpf, "watch", "--json", "--pid", ring.pid])
    assert watcher.wait_for("coverage", reason="bpf")["remedy"]
    watcher.wait_for("finding", kind="lock-cycle", certainty="proven")
