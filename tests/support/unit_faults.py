"""Units that are stuck, down or spinning without any cycle, and units that are meant to look so."""
import re
from dataclasses import replace

from .stage import AS_USER, LOG_IN, Scene, daemon, oneshot, python, script, service, timer, unit

NEEDS_REPAIR = script(r"""
    test -e /run/~repaired && exec sleep infinity
    printf 'run %s\nbad line in \033[2J~b.conf\n' "$INVOCATION_ID" >&2
    exit 78
""")
LIMITED = ("Restart=always", "RestartSec=0", "StartLimitBurst=2", "StartLimitIntervalSec=1h")
COUNT_RUN = 'ExecStart=sh -c "echo >>/run/~runs"'
RAN_AGAIN = '[ "$(wc -l </run/~runs)" -gt 1 ]'


def abandoned(name, b="~b.service", settings=LIMITED, files=(), then="", **answer):
    """A service that has failed for good, for a reason that has since gone away."""
    return Scene(
        name, {re.sub("@.*", "@.service", b): service("ExecStart=/opt/~b", *settings),
               "/opt/~b": NEEDS_REPAIR, "~all.target": unit(None, [], f"Wants={b}"), **dict(files)},
        f"systemctl start ~all.target; eventually has '{b}' ActiveState failed; touch /run/~repaired\n{then}",
        kind="unit-abandoned", units=[b], freed=f"has '{b}' SubState running", **answer)


def healed_in_vain(name, period):
    return abandoned(
        name, files={"~healer.service": oneshot("StartLimitIntervalSec=0", "ExecStart=/opt/~heal"),
                     "/opt/~heal": script("systemctl try-restart ~b\ntouch /run/~tried"),
                     "~healer.timer": timer("OnActiveSec=0", f"OnUnitInactiveSec={period}")},
        then="systemctl start ~healer.timer; eventually test -e /run/~tried", advice=["reset-failed"],
        says=["exited with status 78", r"bad line in \x1b[2J~b.conf"])


def stopped(name, b, end_state, *settings):
    return Scene(name, {"~b.service": service("ExecStart=/opt/~b", "Restart=always", *settings),
                        "/opt/~b": script(f"{b}\ntouch /run/~up\nsleep infinity &\nwait"),
                        "~all.target": unit(None, [], "Wants=~b.service")},
                 "systemctl start ~all.target; eventually test -e /run/~up; systemctl stop ~b\n"
                 f"has ~b ActiveState {end_state}")


def timed(name, a, *settings, until, **answer):
    return Scene(name, {"~a.service": a, "~a.timer": timer(*settings)},
                 f"systemctl start ~a.timer; eventually has {until}", **answer)


def timing_out(name, command):
    """A job with no timeout, whose command has one of its own."""
    return Scene(name, {"~a.service": oneshot("ExecStart=/opt/~a"), "/opt/~a": command},
                 jobs=["~a.service start running"])


def of_user(scene):
    """The same in a user's manager."""
    def theirs(text):
        return text.replace("systemctl", AS_USER).replace("has ", "user_has ").replace("/run/~", "/tmp/~")

    return replace(scene, name=f"user-{scene.name}", systemctl=AS_USER, says=[*scene.says, "of user 1500"],
                   files={name if name[0] == "/" else f"/etc/systemd/user/{name}": theirs(text)
                          for name, text in scene.files.items()},
                   start=f"{LOG_IN}; {theirs(scene.start)}", freed=theirs(scene.freed))


def crashed_for_user():
    """journald cannot tell the user's unit of a process that has exited, so this one stays until it has."""
    scene = abandoned("crashed", settings=(), says=["exited with status 78", "bad line in"], files={
        "/opt/~b": NEEDS_REPAIR.replace("exit", "until test -e /run/~logged; do sleep 0.2; done; exit")})
    logged = "journalctl -qa _SYSTEMD_USER_UNIT=~b.service | grep -q 'bad line'"
    return of_user(replace(scene, start=scene.start.replace(
        "; ", f'; eventually sh -c "{logged}"; touch /run/~logged; ', 1)))


def ring(name, **answer):
    """Three services that are ordered in a ring, and wanted together."""
    return Scene(name, {"~a.service": daemon("After=~b.service"),
                        "~b.service": daemon(), "~b.service.d/order.conf": "[Unit]\nAfter=~c.service\n",
                        "~c.service": daemon("Description=The third", "After=~a.service"),
                        "~all.target": unit(None, [], "Wants=~a.service ~b.service ~c.service")},
                 **{"start": "systemctl start ~all.target", **answer})


DROPPED = ring("dropped", kind="job-dropped", units=["~a.service", "~b.service", "~c.service"],
               says=["After=~a.service", "After=~b.service", "After=~c.service"], advice=["remove one"],
               freed="for name in a b c; do has ~$name ActiveState active; done")
STARVED = {"kind": "timer-starved", "units": ["~a.timer"], "freed": RAN_AGAIN}
FAULTS = [
    healed_in_vain("start-limit", "1h"),
    abandoned("crashed", settings=(), says=["exited with status 78", "bad line in"]),
    abandoned("only-notifies", settings=(*LIMITED, "OnFailure=~mail.service"),
              files={"~mail.service": oneshot("ExecStart=touch /run/~sent")},
              then="eventually test -e /run/~sent; sleep 2"),
    abandoned("bad-check", settings=("ExecStartPre=sh -c 'test -e /run/~repaired || { echo no; exit 3; }'",),
              says=["ExecStartPre=sh, which exited with status 3\nno\n"]),
    abandoned("no-folder", settings=("WorkingDirectory=/run/~folder",), then="mkdir /run/~folder",
              says=["status 200", "Failed at step CHDIR"]),
    replace(DROPPED, ordered_at="~b.service.d/order.conf:2"),
    abandoned("leading-dash", "-~b.service"),
    abandoned("escapes", r"~b@\x27\x24\x28reboot\x29\x0a\x1b\x5b2J\xff.service"),
    Scene("fifo", {"~a.service": oneshot("ExecStart=cat /run/~fifo"),
                   "~a.timer": timer("OnActiveSec=0", "OnUnitActiveSec=1h")},
          "mkfifo /run/~fifo; systemctl start ~a.timer", ["~a.service start running"],
          kind="job-stalled", certainty="suspected", units=["~a.timer"], programs=["cat"],
          advice=["TimeoutStartSec=", "FIFO"], says=["/run/~fifo"], way_out="kill .* open the FIFO",
          freed="has ~a.timer SubState waiting"),
    Scene("behind-sleeper", {"~a.service": oneshot("ExecStart=sh -c 'flock /run/~lock true; true'")},
          "systemd-run -q -u holder flock -F /run/~lock sleep infinity; "
          "eventually sh -c '! flock -n /run/~lock true'; systemctl start --no-block ~a",
          ["~a.service start running"], kind="job-stalled", programs=["dash", "flock", "sleep"],
          nodes=["file-lock"], way_out="kill .* ends the holder", freed="has ~a Result success"),
    Scene("leftover", {"~a.service": service("ExecStart=/opt/~a", "TimeoutStopSec=infinity"),
                       "/opt/~a": script("(trap '' TERM; touch /run/~up; exec sleep infinity) &\nwait")},
          "systemctl start ~a; eventually test -e /run/~up; systemctl stop --no-block ~a",
          ["~a.service stop running"], kind="job-stalled", programs=["sleep"], ends="never",
          advice=["TimeoutStopSec="]),
    # The signal of its timer is ignored.
    Scene("deaf", {"~a.service": oneshot("ExecStart=/opt/~a"), "/opt/~a": python("""
              import signal
              signal.signal(signal.SIGALRM, signal.SIG_IGN)
              signal.alarm(3600)
              signal.pause()
          """)}, jobs=["~a.service start running"], kind="job-stalled", ends="never"),
    timed("hung-child", service('ExecStart=sh -c "echo >>/run/~runs; sleep infinity; true"'), "OnActiveSec=0",
          "OnUnitActiveSec=1s", until="~a SubState running", advice=["RuntimeMaxSec="], **STARVED),
    timed("remains", oneshot(COUNT_RUN, "RemainAfterExit=yes"), "OnActiveSec=0", "OnUnitActiveSec=1s",
          until="~a SubState exited", advice=["RemainAfterExit"], **STARVED),
    timed("never-begun", oneshot(COUNT_RUN), "OnUnitActiveSec=1s", until="~a.timer SubState elapsed",
          **STARVED),
]
FAULTS += [of_user(DROPPED), crashed_for_user(),
           *(of_user(scene) for scene in FAULTS if scene.name in ("never-begun", "deaf"))]
INTENDED = [
    ring("started-by-hand",
         start="systemctl start ~all.target; for name in a b c; do systemctl start ~$name; done\n"
               "systemctl stop ~a; systemctl stop ~b; systemctl stop ~c"),
    ring("never-together", start="systemctl start ~a; systemctl start ~b"),
    stopped("stopped", "", "inactive"),
    stopped("stopped-with-143", "trap 'exit 143' TERM", "failed"),
    stopped("stopped-by-force", "trap '' TERM", "failed", "TimeoutStopSec=1"),
    timed("will-be-retried", oneshot("ExecStart=false"), "OnActiveSec=0", "OnUnitActiveSec=1h",
          until="~a ActiveState failed"),
    timed("delayed-start", daemon(), "OnActiveSec=0", until="~a SubState running"),
    timed("only-once", oneshot("ExecStart=true"), "OnActiveSec=0", until="~a.timer SubState elapsed"),
    Scene("will-restart", {"~a.service": service("ExecStart=false", "Restart=always", "RestartSec=1h")},
          "systemctl start ~a; eventually has ~a SubState auto-restart"),
    Scene("restarted-once", {"~a.service": daemon("Restart=always")},
          "systemctl start ~a; systemctl kill ~a; eventually has ~a NRestarts 1"),
    Scene("stopped-veteran",
          {"~a.service": service("ExecStart=/opt/~a", *LIMITED[:3], "StartLimitIntervalSec=1ms"),
           "/opt/~a": script("echo >>/run/~runs\n[ $(wc -l </run/~runs) -gt 2 ] || exit 1\n"
                             "trap 'exit 143' TERM\ntouch /run/~up\nsleep infinity &\nwait")},
          "systemctl start ~a; eventually test -e /run/~up; systemctl stop ~a; has ~a ActiveState failed"),
    Scene("run-too-often", {"~a.service": oneshot("ExecStart=true", *LIMITED[2:]),
                            "~all.target": unit(None, [], "Wants=~a.service")},
          "systemctl start ~all.target; while systemctl start ~a; do :; done"),
    timed("kept-up", service("ExecStart=socat UNIX-LISTEN:/run/~socket /dev/null", "Restart=always"),
          "OnActiveSec=0", "OnUnitActiveSec=1s", until="~a SubState running"),
    Scene("on-demand", {"~a.service": service("ExecStart=false"),
                        "~a.socket": unit("Socket", [], "ListenStream=/run/~socket")},
          "systemctl start ~a.socket ~a; eventually has ~a ActiveState failed"),
    Scene("revived", {"~a.service": service("ExecStart=false", "OnFailure=~revive.service", *LIMITED),
                      "~revive.service": oneshot("ExecStart=sleep 3600", "ExecStart=systemctl start ~a",
                                                 "TimeoutStartSec=2h"),
                      "~all.target": unit(None, [], "Wants=~a.service")},
          "systemctl start ~all.target; eventually has ~a ActiveState failed",
          ["~revive.service start running"]),
    Scene("poller", {"~a.service": service("ExecStart=true", "Restart=always", "RestartSec=2",
                                           "StartLimitIntervalSec=0")},
          "systemctl start ~a; eventually has ~a NRestarts 5"),
    timing_out("alarm", python("import signal; signal.alarm(3600); signal.pause()")),
    timing_out("caught-alarm", script("$SIG{ALRM} = sub { exit }; alarm 3600; sleep", "/usr/bin/perl")),
    timing_out("posix-timer", script("exec timeout 1h sleep infinity")),
    timing_out("timerfd", python("""
        import ctypes, select
        libc = ctypes.CDLL(None)
        timer, events = libc.timerfd_create(1, 0), select.epoll()
        libc.timerfd_settime(timer, 0, (ctypes.c_long * 4)(0, 0, 3600, 0), None)
        events.register(timer, select.EPOLLIN)
        events.poll()
    """)),
    timing_out("event-loop", script("exec udevadm wait --timeout=1h /dev/not-yet")),
    timing_out("kills-later", script("sleep infinity & p=$!\n(sleep 3600; kill $p) &\nwait $p", "/bin/bash")),
]
