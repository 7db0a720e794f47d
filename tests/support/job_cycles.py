"""Ways for a job to wait for itself. Unless a scene says otherwise, a calls for b, which is after a."""
from .stage import AS_USER, LOG_IN, WRITER, Scene, daemon, oneshot, python, script, service, timer, unit

B_WAITS = "~b.service start waiting"
STARTING = ("~a.service start running", B_WAITS)
STOPPING = ("~a.service stop running", B_WAITS)
START_B = "systemctl start ~b"
LOCK_AND_CALL = f"ExecStart=flock /run/~lock {START_B}"
CONTROL = "Package: caller\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: calls systemctl\n"
BYPASS = (".*systemctl (--user )?{} --no-block --job-mode=ignore-dependencies {}.service"
          " +#.* skips .*~a.service")
A_STARTED = ("~a.service", "ExecMainStartTimestamp")
A_CHANGED = ("~a.service", "StateChangeTimestamp")


def cycle(name, a=oneshot("ExecStart=/opt/~a"), files=(), **answer):
    return Scene(name, {"~a.service": a, "~b.service": daemon("After=~a.service"), **dict(files)},
                 **{"kind": "job-cycle", "jobs": STARTING, "ends": "never",
                    "freed": "has ~b ActiveState active", **answer})


def scripted(name, text, files=(), **answer):
    return cycle(name, files={"/opt/~a": script(text), **dict(files)}, **answer)


def phase(name, a, verb=None, **answer):
    """A cycle in one of a's commands, which a verb brings on once a is running."""
    start = {"start": f"systemctl start ~a; systemctl {verb} --no-block ~a"} if verb else {}
    return cycle(name, a, **{"certainty": "proven", "ends": A_CHANGED, **start, **answer})


def incident_b(name, verb="try-restart"):
    """A timer's script restarts a service that is ordered after it, as in the README."""
    return scripted(
        name, f"systemctl {verb} ~b\necho done",
        {"~a.timer": timer("OnActiveSec=0", "OnUnitActiveSec=1h"),
         "~b.service": daemon("Description=An exporter", "After=network.target", "After=~a.service")},
        start=("" if verb == "start" else "systemctl start ~b; ") + "systemctl start ~a.timer",
        certainty="proven", units=["~a.timer"], programs=["dash", "systemctl"], ordered_at="~b.service:4",
        advice=["--no-block in /opt/~a", "TimeoutStartSec="])


def socket_activation(name, address, client, **answer):
    return cycle(name, files={"/opt/~a": client, "~b.socket": unit("Socket", [], f"ListenStream={address}")},
                 start="systemctl start ~b.socket; systemctl start --no-block ~a", nodes=["socket"], **answer)


def bus_client(afterwards):
    return python(f"""
        import dbus, dbus.mainloop.glib, os
        from gi.repository import GLib
        bus = dbus.SystemBus(mainloop=dbus.mainloop.glib.DBusGMainLoop())
        manager = dbus.Interface(bus.get_object("org.freedesktop.systemd1", "/org/freedesktop/systemd1"),
                                 "org.freedesktop.systemd1.Manager")
        loop = GLib.MainLoop()
        manager.connect_to_signal("JobRemoved", lambda number, path, *rest: path == job and loop.quit())
        manager.Subscribe()
        job = manager.StartUnit("~b.service", "replace")
        {afterwards}
    """)


def in_thread(meanwhile):
    return python(f"""
        import os, subprocess, threading, time
        caller = threading.Thread(target=subprocess.run, args=[["systemctl", "start", "~b"]], daemon=True)
        caller.start()
        {meanwhile}
    """)


def behind_lock(name, a, ends):
    return cycle(name, a, {"~b.service": oneshot("ExecStart=flock /run/~lock true")},
                 jobs=["~b.service start running"], programs=["flock", "systemctl"], nodes=["file-lock"],
                 ends=ends, advice=["--no-block in ~a.service"], freed="has ~b Result success")


def transient(name, options, **answer):
    return scripted(name, f"systemd-run --unit=~c -p After=~a.service {options} touch /run/~ran",
                    jobs=["~a.service start running", "~c.service start waiting"], programs=["systemd-run"],
                    freed="test -e /run/~ran", **answer)


def udev_rule(name, device, awaited, rule="", files=(), **answer):
    """A rule starts b, which comes after something that waits for udev."""
    return Scene(
        name, {"~b.service": daemon(f"Wants={awaited}", f"After={awaited}"), **dict(files),
               "/etc/udev/udev.conf": "event_timeout=3600\n",
               "/etc/udev/rules.d/~.rules":
               f'ACTION=="change", KERNEL=="{device}", {rule}RUN+="/bin/{START_B}"\n'},
        f"systemctl restart systemd-udevd; udevadm trigger --action=change /dev/{device}",
        [f"{awaited} start running", B_WAITS], kind="job-cycle", certainty="suspected",
        advice=["udev rule", "--no-block"], freed="has ~b ActiveState active", **answer)


ON_EVERY_VERSION = [
    *(incident_b(verb, verb) for verb in ("start", "restart", "try-restart")),
    # The second command has the whole hour again, though the unit's state has not changed.
    cycle("start-timeout", oneshot("ExecStart=sleep 5", f"ExecStart={START_B}", "TimeoutStartSec=1h"),
          certainty="proven", ends=A_STARTED),
    scripted("substitution", f'output=$({START_B})\necho "$output"', certainty="proven",
             programs=["dash", "systemctl"], nodes=["pipe"]),
    cycle("target", oneshot(f"ExecStart={START_B}"),
          {"~all.target": unit(None, [], "Wants=~a.service"), "~b.service": daemon("After=~all.target")},
          start="systemctl start --no-block ~all.target", jobs=[*STARTING, "~all.target start waiting"],
          certainty="proven", way_out=".* ~b.service +#.* skips .*~all.target"),
    Scene("stop-order",
          {"~base.service": daemon("ExecReload=true"),
           "~app.service": daemon("After=~base.service", "ExecStop=systemctl reload ~base",
                                  "TimeoutStopSec=1h")},
          "systemctl start ~base ~app; systemctl stop --no-block ~app",
          ["~app.service stop running", "~base.service reload waiting"], kind="job-cycle", certainty="proven",
          ends=("~app.service", "StateChangeTimestamp"), ordered_at="~app.service:2",
          freed="has ~base ActiveState active"),
    behind_lock("flock", service(LOCK_AND_CALL), "never"),
    # Killing the client would leave the package half-configured.
    scripted("postinst", "dpkg-deb -Znone -b /opt/~tree /opt/~tree.deb\ndpkg -i /opt/~tree.deb",
             {"/opt/~tree/DEBIAN/postinst": script(f"set -e\n{START_B}\necho done"),
              "/opt/~tree/DEBIAN/control": CONTROL},
             certainty="proven", programs=["dpkg", "dash", "systemctl"], way_out=BYPASS.format("start", "~b"),
             says=["`kill "], freed="dpkg -s caller | grep -q 'ok installed'; has ~a Result success"),
    udev_rule("udev-settle", "zero", "systemd-udev-settle.service", programs=["udevadm", "systemctl"],
              says=["through udev worker", '"change" event of /dev/zero']),
    # From systemd 257 it waits for the unit and not for its job, and that is a guess.
    transient("run-wait", "--wait"),
]

ROUTES = [
    scripted("pipeline", f"{START_B} | cat", certainty="proven", programs=["dash", "systemctl"]),
    scripted("background", f"{START_B} &\nwait", programs=["dash", "systemctl"]),
    cycle("bash-background", files={"/opt/~a": script(f"{START_B} &\nwait $!", "/bin/bash")},
          programs=["bash", "systemctl"]),
    # The timer is armed a process start later than the unit's timestamp.
    cycle("timeout", oneshot(f"ExecStart=timeout 1h {START_B}"), programs=["timeout", "systemctl"],
          ends=A_STARTED, tolerance=30),
    cycle("sudo", oneshot("User=nobody", f"ExecStart=sudo {START_B}"),
          {"/etc/sudoers.d/~nobody": "nobody ALL=NOPASSWD: /usr/bin/systemctl\n"},
          programs=["sudo", "systemctl"]),
    cycle("subprocess", files={"/opt/~a": python("""
        import subprocess
        subprocess.run(["systemctl", "start", "~b"], stdout=subprocess.PIPE)
    """)}, certainty="proven", programs=["systemctl"]),
    scripted("renamed", "cp /usr/bin/systemctl /opt/~deploy\n/opt/~deploy start ~b", certainty="proven",
             programs=["~deploy"]),
    scripted("orphan", f'output=$( ({START_B}; echo done) & )\necho "$output"', certainty="proven",
             programs=["dash", "systemctl"], nodes=["pipe"]),
    scripted("two-jobs", "systemctl start ~quick ~b", {"~quick.service": oneshot("ExecStart=true")},
             certainty="proven"),
    # The server would never end, so the call would go on waiting.
    scripted("start-wait", "systemctl start --wait ~b", certainty="proven", way_out="kill"),
    scripted("refuses", "systemctl start ~c",
             {"~b.service": daemon("After=~a.service", "RefuseManualStart=yes"),
              "~c.service": daemon("Wants=~b.service", "After=~b.service")},
             certainty="proven", way_out=BYPASS.format("start", "~c").replace("~a", "~b")),
    transient("run-plain", "", certainty="proven"),
    transient("run-pipe", "--pipe"),
    socket_activation("unix-socket", "/run/~socket", python("""
        import socket
        client = socket.socket(socket.AF_UNIX)
        client.connect("/run/~socket")
        client.recv(1)
    """)),
    socket_activation("tcp-socket", "127.0.0.1:7001",
                      script("exec 3<>/dev/tcp/127.0.0.1/7001\nread -r -u 3", "/bin/bash")),
    cycle("bus-client", files={"/opt/~a": bus_client("loop.run()")}, ends=None),
    scripted("wrappers", "echo ~b | xargs runuser -u root -- flock /run/~lock setsid -w systemctl start",
             certainty="proven", programs=["xargs", "runuser", "flock", "systemctl"], advice=["in /opt/~a"]),
    cycle("logged", files={"/opt/~a": script(f"exec > >(tee /run/~log) 2>&1\n{START_B}\necho", "/bin/bash")},
          certainty="proven"),
    scripted("side-by-side", f"{START_B} &\n{START_B} &\nwait", certainty="proven"),
    scripted("heartbeat", f"while sleep 3600; do :; done &\n{START_B}\necho", certainty="suspected",
             ends="unknown"),
    scripted("watchdog", f"{START_B} &\np=$!\n( (sleep 3600; kill $p) & )\nwait $p", certainty="suspected",
             ends="unknown"),
    cycle("private-network", oneshot("PrivateNetwork=yes", f"ExecStart={START_B}"), certainty="proven"),
    cycle("thread", files={"/opt/~a": in_thread("caller.join()")}, certainty="proven"),
    # Python records whom a join waits for, but not who is to set an event.
    cycle("thread-event", files={"/opt/~a": in_thread(
        "done = threading.Event(); threading.Thread(target=lambda: (caller.join(), done.set())).start(); "
        "done.wait()")}, certainty="suspected"),
    Scene("three-units",
          {"~a.service": oneshot("ExecStart=systemctl start ~c"),
           "~c.service": oneshot(f"ExecStart={START_B}"), "~b.service": daemon("After=~a.service")},
          jobs=[*STARTING, "~c.service start running"], kind="job-cycle", certainty="proven", ends="never",
          advice=["--no-block in ~c.service"], freed="has ~b ActiveState active"),
    # What ends these is the timeout of a unit that only holds the lock.
    behind_lock("lock-timeout", oneshot(LOCK_AND_CALL, "TimeoutStartSec=1h"), A_STARTED),
    behind_lock("lock-runtime", service(LOCK_AND_CALL, "RuntimeMaxSec=1h"),
                ("~a.service", "ActiveEnterTimestamp")),
]

PHASES = [
    *(phase(name, daemon(f"{setting}={START_B}", "TimeoutStartSec=1h")) for name, setting in
      [("condition", "ExecCondition"), ("start-pre", "ExecStartPre"), ("start-post", "ExecStartPost")]),
    *(phase(kind, service(f"Type={kind}", f"ExecStart={START_B}", "TimeoutStartSec=1h"))
      for kind in ("forking", "notify")),
    *(phase(name, daemon(f"{setting}={START_B}", "TimeoutStopSec=1h"), "stop", jobs=STOPPING)
      for name, setting in [("stop", "ExecStop"), ("stop-post", "ExecStopPost")]),
    phase("reload", daemon(f"ExecReload={START_B}", "TimeoutStartSec=1h"), "reload",
          jobs=["~a.service reload running", B_WAITS]),
    cycle("socket-post", files={"~a.socket": unit("Socket", [], "ListenStream=/run/~socket", "TimeoutSec=1h",
                                                  f"ExecStartPost={START_B}"),
                                "~b.service": daemon("After=~a.socket")},
          a=daemon(), start="systemctl start --no-block ~a.socket", jobs=["~a.socket start running", B_WAITS],
          certainty="proven", ends=("~a.socket", "StateChangeTimestamp")),
    phase("starts-itself", oneshot("ExecStart=systemctl start ~a"), jobs=["~a.service start running"],
          ends="never", freed="true"),
    # In these two the job has no blockers: it waits for its own unit to leave a state.
    phase("reloads-itself", daemon("ExecReload=/opt/~a", "TimeoutStartSec=1h"), "reload",
          files={"/opt/~a": script("mkdir /run/~once || exit 0\nsystemctl reload ~a")},
          jobs=["~a.service reload waiting"], freed="has ~a ActiveState active"),
    phase("revives-itself", daemon("ExecStopPost=-systemctl start ~a", "TimeoutStopSec=1h"), "stop",
          jobs=["~a.service start waiting"], freed="has ~a ActiveState active"),
]

ESCAPED = r"~b@srv-my\x2ddata\x20\x24\x28reboot\x29.service"

ORDERINGS = [
    cycle("before", oneshot("Description=A caller", "Before=~b.service", f"ExecStart={START_B}"),
          {"~b.service": daemon()}, certainty="proven", ordered_at="~a.service:3"),
    scripted("drop-in", START_B,
             {"~b.service": daemon(),
              "~b.service.d/order.conf": "# After=~a.service\r\n[Unit]\r\n\r\n After = ~a.service\r\n"},
             certainty="proven", ordered_at="~b.service.d/order.conf:4"),
    scripted("transitive", START_B,
             {"~b.service": daemon("Wants=~c.service", "After=~c.service"),
              "~c.service": daemon("After=~a.service")},
             jobs=[*STARTING, "~c.service start waiting"], certainty="proven", ordered_at="~c.service:2",
             way_out=BYPASS.format("start", "~c")),
    # Killing the caller would fail a, and b with it.
    cycle("requires", oneshot(f"ExecStart={START_B}"),
          {"~b.service": daemon("Requires=~a.service", "After=~a.service")}, certainty="proven"),
    scripted("part-of", "systemctl restart ~c",
             {"~b.service": daemon("PartOf=~c.service", "After=~a.service", "Before=~c.service"),
              "~c.service": daemon()},
             start="systemctl start ~b ~c; systemctl start --no-block ~a",
             jobs=[*STARTING, "~c.service start waiting"], certainty="proven", ordered_at="~b.service:4",
             freed="has ~c ActiveState active"),
    Scene("stop-stop",
          {"~b.service": daemon(),
           "~a.service": daemon("After=~b.service", "ExecStop=systemctl stop ~b", "TimeoutStopSec=infinity")},
          "systemctl start ~a ~b; systemctl stop --no-block ~a",
          ["~a.service stop running", "~b.service stop waiting"], kind="job-cycle", certainty="proven",
          ends="never", advice=["TimeoutStopSec="], way_out=BYPASS.format("stop", "~b"),
          freed="has ~b ActiveState inactive"),
    Scene("template",
          {"~a@.service": oneshot("ExecStart=systemctl start ~b@%i"),
           "~b@.service": daemon("After=~a@%i.service")},
          f"systemctl start --no-block '{ESCAPED.replace('~b', '~a')}'",
          [f"{ESCAPED.replace('~b', '~a')} start running", f"{ESCAPED} start waiting"], kind="job-cycle",
          certainty="proven", ends="never", ordered_at="~b@.service:2",
          freed=f"has '{ESCAPED}' ActiveState active"),
    cycle("job-timeout", oneshot("JobRunningTimeoutSec=1h", f"ExecStart={START_B}"), certainty="proven",
          ends=("~a.service", "InactiveExitTimestamp")),
    cycle("not-yet-running", service("Type=notify", f"ExecStart={START_B}", "TimeoutStartSec=infinity",
                                     "RuntimeMaxSec=1h", "WatchdogSec=1h"), certainty="proven"),
    scripted("may-fail", START_B,
             {"~b.service": daemon("After=~a.service", "Requires=~slow.service"),
              "~slow.service": oneshot("ExecStart=/opt/~writer"), "/opt/~writer": WRITER}, ends="unknown"),
    cycle("bound", oneshot(f"ExecStart={START_B}", "BindsTo=~helper.service", "After=~helper.service"),
          {"~helper.service": service("ExecStart=sleep 3600")}, certainty="suspected", ends="unknown"),
    Scene("user",
          {"/etc/systemd/user/~a.service": oneshot("ExecStart=systemctl --user start ~b"),
           "/etc/systemd/user/~b.service": daemon("After=~a.service")},
          f"{LOG_IN}; {AS_USER} start --no-block ~a", STARTING,
          AS_USER, kind="job-cycle", certainty="proven", ends="never", freed=f"{AS_USER} is-active ~b"),
    # Last, since a reload makes systemd find the device by itself.
    udev_rule("udev-device", "full", "dev-full.device", 'TAG+="systemd", ', says=["the device's event"]),
]
