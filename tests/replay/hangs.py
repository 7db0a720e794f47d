"""What record.py runs: a real process for each kind of wait, and a hang for each kind of finding."""
from support.job_cycles import ON_EVERY_VERSION, ORDERINGS, PHASES, ROUTES
from support.stage import Scene, oneshot, python, service
from support.unit_faults import FAULTS, INTENDED

# Lines for the programs of tests/programs. "@2.17" picks that glibc, and "@musl" or "@32-bit" that compiler.
PROGRAMS = [
    "fork_in_localtime", "fork_with_mutex_held", "openmp_fork", "mutex_ring 2 0 3", "mutex_ring 3 2",
    "join_cycle", "join_cycle bystander", "join_state_cycle", "atfork_order", "rwlock_cycle",
    "rwlock_cycle @2.17", "inheriting_cycle", "stdio_cycle", "loader_cycle", "relock 3600", "once_cycle",
    "once_cycle forked", "malloc_in_handler", "dead_owner cancelled", "dead_owner leader",
    *(f"pipe_cycle {mode}" for mode in ("both-read", "both-write", "unread", "unclosed", "epoll", "splice")),
    *(f"file_lock_cycle {mode}" for mode in ("flock", "posix", "ofd", "crossed", "patient")),
    *(f"force_init_race {mode} @2.17" for mode in ("victim", "no-victim", "child", "both")),
    *(f"healthy_wait {mode}" for mode in ("self-pipe", "fifo", "shared", "slow-holder", "vfork")),
    *(f"side_exit {mode}" for mode in ("sigchld", "two-timers", "tracer", "mapped-lock", "third-set")),
    "stopped_reader", "mutex_ring @musl", "mutex_ring @32-bit", "pipe_cycle unread @32-bit",
]
WITHOUT_BPF = ["mutex_ring 2 0 3", "pipe_cycle unread", "file_lock_cycle flock"]
# Run under `watch`, since only its probes give these findings, or their timelines.
TRACED = [f"force_init_race {mode} @2.17" for mode in ("victim", "unpaired", "twice")]


def polling_cycle(call):
    return python(f"""
        import os, select
        ends = [os.pipe() for _ in range(9)]
        readers, events = [reader for reader, _ in ends], select.poll()
        if os.fork():
            os.wait()
        for _, writer in ends:
            os.close(writer)
        {call}
    """)


SCRIPTS = {
    "select-cycle": polling_cycle("select.select(readers[:2], [], [])"),
    "poll-cycle": polling_cycle("[events.register(fd, select.POLLIN) for fd in readers[:2]]; events.poll()"),
    "poll-many": polling_cycle("[events.register(fd, select.POLLIN) for fd in readers]; events.poll()"),
    "poll-timed": polling_cycle("events.register(readers[0], select.POLLIN); events.poll(3600000)"),
}


def stalled(name, code):
    """A job whose command sleeps in one system call, which the finding names."""
    files = {"~a.service": oneshot("ExecStart=/opt/~a"),
             "/opt/~a": python(f"import ctypes, os, select, signal, socket, threading\n{code}")}
    return Scene(name, files, jobs=["~a.service start running"])


JOB_CYCLES = {"try-restart", "start-timeout", "substitution", "target", "stop-order", "flock", "run-wait",
              "timeout", "sudo", "unix-socket", "tcp-socket", "bus-client", "heartbeat", "watchdog", "thread",
              "revives-itself", "requires", "may-fail", "bound", "user"}
UNIT_FAULTS = {"start-limit", "crashed", "escapes", "fifo", "leftover", "deaf", "hung-child", "remains",
               "never-begun", "timerfd"}
SCENES = [
    *(scene for scene in ON_EVERY_VERSION + ROUTES + PHASES + ORDERINGS if scene.name in JOB_CYCLES),
    *(scene for scene in FAULTS + INTENDED if scene.name in UNIT_FAULTS),
    stalled("accept", "socket.create_server(('127.0.0.1', 0)).accept()"),
    stalled("sigwait", "signal.sigwait([signal.SIGUSR1])"),
    stalled("condition", "threading.Event().wait()"),
    stalled("stopped", "os.kill(os.getpid(), signal.SIGSTOP)"),
    stalled("eventfd", "os.read(os.eventfd(0), 8)"),
    stalled("rare-call", "libc = ctypes.CDLL(None)\n"
                         "libc.mq_receive(libc.mq_open(b'/q', 0o102, 0o600, None), bytes(8192), 8192, None)"),
    Scene("looping", {"~a.service": service("StartLimitIntervalSec=0", "Restart=always", "RestartSec=1",
                                            "ExecStart=false")}),
]
