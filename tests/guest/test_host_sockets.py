"""On a whole host only some waits on sockets start a search, and `watch` lets them age first."""
from support import PROGRAMS
from support.stage import CHECK

HANGS = ("both_receive tcp", "both_send unix", "deadlocked_server unix")
IDLE = ("threaded_server tcp", "reader_threads pair", "signalled_master pair")


def test_socket_cycles_are_told_from_idle_connections(guest):
    script = guest.push(PROGRAMS / "socket_waits.py")
    started = {line: guest.spawn(f"cd $(mktemp -d) && exec python3 {script} {line}") for line in IDLE + HANGS}
    watch = guest.watch()
    for line in HANGS:
        watch.wait_for("finding", certainty="proven", pids=lambda pids: started[line].pid in pids)
    check = guest.hangsnoop(*CHECK, "--json")
    assert sorted((found["kind"], len(found["pids"])) for found in check.findings) == [
        ("lock-cycle", 2), ("lock-cycle", 2), ("lock-cycle", 3)], check
    assert [started[line].status for line in IDLE] == [None] * len(IDLE)
