"""build/dist on a freshly booted host of each release."""
from support.stage import CHECK


def test_a_fresh_host_is_clean(any_guest):
    check = any_guest.hangsnoop(*CHECK, "--json")
    assert (check.status, check.findings) == (0, []), check
    assert check.select("summary", complete=True)
    doctor = any_guest.hangsnoop("doctor")
    assert doctor.status == 0, doctor
    assert str(any_guest.systemd_version) in doctor.stdout and "followed to its peer" in doctor.stdout


def test_dist_needs_no_library_of_the_host(any_guest):
    watch = any_guest.watch()
    maps = any_guest.read(f"/proc/{watch.pid}/maps").decode().splitlines()
    code = {line.split()[5] for line in maps if line.split()[1] == "r-xp" and "/" in line}
    assert code and all(path.startswith("/opt/hangsnoop/") for path in code), code
    assert watch.stop().status == 0


def test_a_host_wide_run_in_a_pid_namespace_is_a_gap(guest):
    check = guest.run("unshare --pid --fork --mount-proc hangsnoop check --json", check=False)
    assert (check.status, check.findings) == (3, []), check
    assert check.select("coverage", reason="pid-namespace")
    assert check.select("summary", complete=False)


def test_pipe_cycles_are_found_among_the_hosts_event_loops(any_guest, libc):
    program = any_guest.push_program(libc("2.36").compile("pipe_cycle"))
    hung = [any_guest.spawn(f"exec {program} {mode}") for mode in ("epoll", "splice")]
    watch = any_guest.watch()
    for command in hung:
        watch.wait_for("finding", certainty="proven", pids=lambda pids: command.pid in pids)
    check = any_guest.hangsnoop(*CHECK, "--json")
    assert {found["id"] for found in check.findings} == {found["id"] for found in watch.findings}, check
