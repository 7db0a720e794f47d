"""Jobs that keep waking or will not stop, and those that look the same but get work done."""
import textwrap

from .stage import AS_USER, LOG_IN, Scene, oneshot, python, script, service

HOUR_TO_STOP = "TimeoutStopSec=1h"
# Otherwise systemd may be quick enough to signal a handler's own command too.
ONLY_MAIN = "KillMode=mixed"
UP = "eventually test -e /run/~up"
IGNORES = script("trap '' TERM\ntouch /run/~up\nexec sleep 9999")


def running_python(setup, rest):
    return python("\n".join(["import os, select, signal, socket, sys, threading, time",
                             textwrap.dedent(setup), 'open("/run/~up", "w").close()', textwrap.dedent(rest)]))


def sleeps_on_sigterm(seconds):
    return script(f"trap 'sleep {seconds}; exit' TERM\nmkfifo /run/~up\nread -r line <>/run/~up")


def stopping(name, program, *settings, **answer):
    files = {"~a.service": service("ExecStart=/opt/~a", HOUR_TO_STOP, *settings), "/opt/~a": program}
    return Scene(name, files, f"systemctl start ~a; {UP}; systemctl stop --no-block ~a",
                 ["~a.service stop running"], **answer)


def slow_stop(name, program, *settings, says, **answer):
    return stopping(name, program, *settings, says=[*says, "SIGKILL comes in"], **{
        "kind": "job-stalled", "certainty": "suspected", "ends": ("~a.service", "StateChangeTimestamp"),
        "way_out": "systemctl kill --signal=KILL", **answer})


def looping(name, program, *settings, before="", **answer):
    return Scene(name, {"~a.service": oneshot("ExecStart=/opt/~a", *settings), "/opt/~a": program},
                 f"{before}\nsystemctl start --no-block ~a; {UP}", ["~a.service start running"],
                 keeps_waking=True, **answer)


def shell_loop(name, text, *settings, **answer):
    return looping(name, script(f"touch /run/~up\n{text}"), *settings, **answer)


STALLED = {"kind": "job-stalled", "certainty": "suspected", "advice": ["TimeoutStartSec="]}
POLLS_FOR_FILE = shell_loop("for-file", "until test -e /run/~ready; do echo waiting; sleep 1; done",
                            says=["looks for /run/~ready"], **STALLED)
WRITES_A_LITTLE = shell_loop("writes-a-little", "while :; do echo x >/run/~out; sleep 1; done")

ON_EVERY_VERSION = [
    slow_stop("ignores", IGNORES, says=["ignores SIGTERM, and is in a sleep"]),
    POLLS_FOR_FILE,
    WRITES_A_LITTLE,
    Scene("session", {"/opt/~a": IGNORES},
          f"systemd-run -q --scope -u ~a -p {HOUR_TO_STOP} /opt/~a >/dev/null 2>&1 &\n"
          f"{UP}; systemctl stop --no-block ~a.scope", ["~a.scope stop running"], kind="job-stalled",
          says=["ignores SIGTERM", "SIGKILL comes in"], ends=("~a.scope", "StateChangeTimestamp")),
    Scene("logout", {"/etc/systemd/user/~a.service": service("ExecStart=/opt/~a", HOUR_TO_STOP),
                     "/etc/systemd/system/user@.service.d/patient.conf": f"[Service]\n{HOUR_TO_STOP}\n",
                     "/opt/~a": IGNORES.replace("/run", "/tmp")},
          f"systemctl daemon-reload; {LOG_IN}; {AS_USER} start ~a; eventually test -e /tmp/~up; "
          "systemctl stop --no-block user@1500", ["user@1500.service stop running"], kind="job-stalled",
          units=["~a.service"], says=["~a.service of user 1500 does not stop", "ignores SIGTERM"]),
]

STOPS = [
    slow_stop("blocks", running_python("signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])",
                                       "time.sleep(9999)"), says=["blocks SIGTERM"]),
    slow_stop("catches", running_python("""
        signal.signal(signal.SIGINT, lambda *_: None)
        server = socket.create_server(("127.0.0.1", 7010))
    """, "server.accept()"), "KillSignal=SIGINT", says=["has caught SIGINT", "port 7010"]),
    slow_stop("child-ignores",
              script("trap wait TERM\n(trap '' TERM; touch /run/~up; exec sleep 9999) &\nwait"),
              says=["which has caught SIGTERM", "(sleep) ignores SIGTERM"]),
    slow_stop("ticks-on", running_python("signal.signal(signal.SIGTERM, lambda *_: None)",
                                         "while True: time.sleep(0.5)"),
              says=["has caught SIGTERM", "wakes"], keeps_waking=True),
    slow_stop("delays-too-long", sleeps_on_sigterm(7200), ONLY_MAIN,
              says=["has caught SIGTERM", "sleep of 2h"]),
    stopping("delays", sleeps_on_sigterm(1800), ONLY_MAIN),
    stopping("saves", running_python("""
        def save(*_):
            while open("/var/tmp/~out", "a").write("x"):
                time.sleep(0.5)
        signal.signal(signal.SIGTERM, save)
    """, "signal.pause()"), keeps_waking=True),
    # Its stop command polls, while the server is at work.
    stopping("awaits-server", script("touch /run/~up\nwhile :; do echo x >/run/~out; sleep 1; done"),
             "ExecStop=sh -c 'while kill -0 $MAINPID; do sleep 1; done'", keeps_waking=True),
]

LOOPS = [
    shell_loop("for-unit", 'until [ "$(systemctl is-active ~b)" = active ]; do sleep 1; done',
               says=["runs systemctl", "fails"], **STALLED),
    shell_loop("for-process", "while pgrep -x systemd >/dev/null; do sleep 1; done",
               says=["runs pgrep again and again"], **STALLED),
    looping("for-port", running_python("", """
        while socket.socket().connect_ex(("127.0.0.1", 7011)):
            time.sleep(0.5)
    """), says=["7011"], **STALLED),
    looping("heartbeat", running_python("""
        def beat():
            while True:
                time.sleep(0.5)
        threading.Thread(target=beat).start()
        os.mkfifo("/run/~fifo")
    """, 'open("/run/~fifo")'), says=["/run/~fifo"], **STALLED),
    shell_loop("long-pause", "until test -e /run/~ready; do sleep 3; done", **STALLED),
    shell_loop("has-timeout", "while :; do sleep 1; done", "TimeoutStartSec=1h"),
    shell_loop("under-timeout", "timeout 1h sh -c 'while :; do sleep 1; done'"),
    shell_loop("shows-a-delay", "sleep 3600 &\nwhile kill -0 $!; do sleep 1; done"),
    shell_loop("paced-batch", "while :; do sha1sum /bin/sh; sleep 1; done"),
    looping("takes-data", running_python("""
        ours, theirs = socket.socketpair()
    """, """
        while theirs.send(b"x") and ours.recv(1):
            time.sleep(0.5)
    """)),
    shell_loop("waits-its-turn", "until flock -n /run/~lock true; do sleep 0.5; done",
               before="systemd-run -q flock -F /run/~lock sh -c 'while :; do echo >/run/~out; sleep 1; done'"
                      "\neventually test -e /run/~out"),
]

# Each takes all of a CPU, and so would slow the others down.
RESTLESS = [
    looping("spins", running_python("", "while True: pass"), says=["makes no system call"], **STALLED),
    shell_loop("empty-loop", "while :; do :; done", says=["only spins"], **STALLED),
    looping("walks-folders", running_python("", """
        os.execvp("find", ["find", *["/usr"] * 9999, "-name", "nothing"])
    """)),
    looping("in-the-kernel", running_python("", "while os.getrandom(1 << 20): pass")),
    looping("computes", running_python("import hashlib", 'hashlib.pbkdf2_hmac("sha1", b"", b"", 2**31 - 1)')),
]
