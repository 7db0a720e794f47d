"""Made-up findings, and a reporter to feed them to through tests/tools/feed_reporter.c."""
import json
import os
import select
import socket
from datetime import datetime, timedelta, timezone

from .paths import tool
from .process import PATIENCE

# Each character of a request stands for one byte. This holds a right-to-left override, a stray byte and "é".
HOSTILE = "\x1b[2J\r\ntouch pwned;$(touch pwned)'\"</text></pre><script>alert(1)</script>&lt;\\N" \
          "\xe2\x80\xae\xff\xc3\xa9\\"
HOSTILE_SHOWN = "\\x1b[2J\\x0d\\x0atouch pwned;$(touch pwned)'\"</text></pre><script>alert(1)</script>" \
                "&lt;\\N\\xe2\\x80\\xae\\xff\u00e9\\"
BLIND = {"reason": "privileges", "subject": "pid 7", "detail": "its memory cannot be read",
         "remedy": "run as root", "blind": True}
POD = {"container_id": "5e" * 32, "container_name": "web", "pod_uid": "0b-7e", "pod_name": "web-0",
       "pod_namespace": "shop"}
LAST_RUN = {"exit": "exited with status 1", "log": ["starting", "the secret is wrong"]}
BLURRED = {"reason": "libc", "subject": "/lib/libc.so.6", "detail": "it is not probed"}


def ago(**span):
    return (datetime.now(timezone.utc) - timedelta(**span)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def digest(number):
    return f"{number:016x}"


def node(type, name, **fields):
    return {"type": type, "name": name, **fields}


def link(waiter, awaited, why, **fields):
    return {"from": waiter, "to": awaited, "why": why, **fields}


def stack(*functions):
    return [{"function": name, "module": "/lib64/libc-2.17.so", "offset": hex(0x7c000 + 0x130 * depth)}
            for depth, name in enumerate(functions)]


def job_cycle(number=1, **fields):
    caller, callee = node("job", "sync.service", job=812), node("job", "exporter.service", job=877)
    script = node("process", "pid 4100", pid=4100, ns_pid=4100, exe="/bin/dash", cgroup="/system.slice/sync")
    client = node("process", "pid 4107", pid=4107)
    return {
        "id": digest(number), "fingerprint": digest(0xabc000 + number), "kind": "job-cycle",
        "certainty": "proven", "summary": "exporter.service is down and cannot start", "pids": [4100, 4107],
        "units": ["exporter.service", "sync.service"], "unit": "exporter.service",
        "since": ago(days=13, hours=4), "ends": "never",
        "chain": [link(caller, script, "start job 812 is running, and waits for pid 4100 (sync.sh)"),
                  link(script, client, "waits for its child, pid 4107 (systemctl try-restart exporter)"),
                  link(client, callee, "waits for job 877"),
                  link(callee, caller, "start job 877 waits for job 812: After=sync.service",
                       file="/etc/systemd/system/exporter.service", line=3),
                  link(node("timer", "sync.timer"), caller, "has missed 18,960 runs", victim=True)],
        "unblock": "kill 4107", "unblock_effect": "cancelling job 877 would leave exporter.service down",
        "fix": "call systemctl with --no-block in sync.sh; set TimeoutStartSec= in sync.service", **fields}


def lock_leak(number=2, **fields):
    lock = node("lock", "list_lock of pid 900", address="0x7f3a5c3c6760")
    forker = node("thread", "thread 902 (server)", pid=900, tid=902, stack_complete=True,
                  stack=stack("__lll_lock_wait_private", "__malloc_fork_lock_parent", "fork", "main"))
    workers = node("thread", "thread 910 (worker)", pid=900, tid=910, count=1000,
                   stack=stack("__lll_lock_wait_private", "malloc_trim", "walk", "walk", "walk"))
    began = datetime.now(timezone.utc) - timedelta(minutes=5)
    steps = [("malloc-init", 901, 1), ("fork-lock", 902, 1), ("fork-unlock", 902, 0), ("malloc-init", 903, 1)]
    return job_cycle(number, **{
        "kind": "fork-lock-leak", "summary": "fork left the malloc locks of pid 900 (server) held",
        "pids": [900], "units": [], "unit": None, "since": ago(minutes=5),
        "chain": [link(forker, lock, "waits for list_lock, which nobody will release"),
                  link(workers, lock, "waits for the main arena", victim=True)],
        "timeline": [{"event": kind, "pid": 900, "tid": tid, "flag": flag, "skipped": not flag,
                      "time": (began + timedelta(microseconds=40 * step)).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
                      "stack": stack("malloc_trim" if "init" in kind else "fork"), "stack_complete": True}
                     for step, (kind, tid, flag) in enumerate(steps)],
        "unblock": "kill 900", "unblock_effect": "its work is lost",
        "fix": "call malloc_trim(0) first in main", **fields})


def process(pid=7, **fields):
    return node("process", f"pid {pid}", **{"pid": pid, "exe": "/usr/bin/server", **fields})


def hang(culprit, *victims, number=1, **fields):
    """A process that waits for a lock, with the nodes that wait for that process."""
    units = sorted({each["unit"] for each in (culprit, *victims) if "unit" in each})
    return job_cycle(number, **{
        "kind": "lock-cycle", "summary": "a process hangs", "pids": [culprit["pid"]], "units": units,
        "unit": culprit.get("unit"),
        "chain": [link(culprit, node("lock", "a mutex"), "waits for a mutex"),
                  *(link(victim, culprit, "waits", victim=True) for victim in victims)], **fields})


def hostile_finding():
    texts = dict.fromkeys(["exe", "command", "cgroup", "unit", *POD], HOSTILE)
    frames = [dict.fromkeys(["function", "module", "file", "build_id"], HOSTILE)]
    thread = node("thread", HOSTILE, stack=frames, **texts)
    return job_cycle(
        3, summary=HOSTILE, units=[HOSTILE], unit=HOSTILE, notes=[HOSTILE], fix=HOSTILE,
        exit=HOSTILE, log=[HOSTILE], unblock="echo unblocked", unblock_effect=HOSTILE,
        chain=[link(thread, thread, HOSTILE, file="/" + HOSTILE),
               link(node("unit", HOSTILE), thread, HOSTILE, victim=True)],
        timeline=[{"event": "job-installed", "time": ago(), "pid": 1, "program": HOSTILE, "stack": frames}])


HOSTILE_GAP = {"reason": "libc", "subject": HOSTILE, "detail": HOSTILE, "remedy": HOSTILE}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Reporter:
    """Each method returns once the reporter's function has. `after` moves its clock on, in seconds."""

    def __init__(self, start, command="watch", format="json", wrapper=(), popen=None, **settings):
        requests, self._requests = os.pipe()
        self._replies, replies = os.pipe()
        settings = json.dumps({"command": command, "format": format, **settings}, default=str)
        self.out = start([*wrapper, tool("feed_reporter"), settings, replies], stdin=requests,
                         pass_fds=[replies], **popen or {})
        os.close(requests)
        os.close(replies)

    def do(self, verb, **request):
        """Returns the bytes of heap in use."""
        with open(self._requests, "w", closefd=False) as requests:
            print(json.dumps({"do": verb, **request}), file=requests)
        assert select.select([self._replies], [], [], PATIENCE)[0], f"{verb} blocked: {self.out!r}"
        reply = os.read(self._replies, 64)
        assert reply, self.out.wait()
        return int(reply)

    def verdict(self, *findings, **request):
        return self.do("verdict", findings=findings, **request)

    def finish(self, command_status=-1):
        self.do("finish", command_status=command_status)
        return self.out.wait()

    def close(self):
        os.close(self._requests)
        os.close(self._replies)


def with_mount(*arguments):
    """A wrapper that runs a command with a mount that nobody else sees."""
    return ["unshare", "--mount", "sh", "-c", f'mount {" ".join(map(str, arguments))} && exec "$@"', "sh"]


def samples(exposition):
    pairs = [line.rsplit(" ", 1) for line in exposition.splitlines() if not line.startswith("#")]
    assert len(dict(pairs)) == len(pairs), f"a series is there twice:\n{exposition}"
    return {series: float(value) for series, value in pairs}
