"""Runs shell commands for the host, many at once, over a virtio port. support/agent_link.py is its peer.

It has one thread, asleep in poll, so that it adds no waits to what the tests look at.
"""
import ctypes
import os
import select
import signal
import struct
import time

HEADER = struct.Struct("<cII")
port = os.open(next(f"/dev/{name}" for name in os.listdir("/dev") if name.startswith("vport")), os.O_RDWR)
poller = select.poll()
handlers = {}
pids = {}


def on_input(fd, handler):
    handlers[fd] = handler
    poller.register(fd, select.POLLIN)


def forget(fd):
    del handlers[fd]
    poller.unregister(fd)
    os.close(fd)


def send(kind, number, data):
    frame = HEADER.pack(kind, number, len(data)) + data
    while frame:
        frame = frame[os.write(port, frame):]


def receive(size):
    data = bytearray()
    while len(data) < size:
        part = os.read(port, min(size - len(data), 65536))
        if not part:
            time.sleep(0.02)
        data += part
    return data


def relay(kind, number, fd):
    try:
        data = os.read(fd, 1 << 20)
    except BlockingIOError:
        return
    if data:
        send(kind, number, data)
    else:
        forget(fd)


def finish(number, pidfd, relays):
    for fd, handler in relays.items():
        if handlers.get(fd) is handler:
            handler()
    forget(pidfd)
    send(b"x", number, b"%d" % os.waitstatus_to_exitcode(os.waitpid(pids.pop(number), 0)[1]))


def start(number, request):
    script, _, data = request.partition(b"\0")
    pipes = {b"o": os.pipe(), b"e": os.pipe()}
    with open(os.memfd_create("stdin"), "w+b") as stdin:
        stdin.write(data)
        stdin.seek(0)
        sources = (stdin.fileno(), pipes[b"o"][1], pipes[b"e"][1])
        pids[number] = os.posix_spawn(
            "/bin/bash", ["bash", "-c", bytes(script)], environment, setsid=True,
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
            file_actions=[(os.POSIX_SPAWN_DUP2, fd, target) for target, fd in enumerate(sources)])
    send(b"p", number, b"%d" % pids[number])
    relays = {}
    for kind, (reader, writer) in pipes.items():
        os.close(writer)
        os.set_blocking(reader, False)
        relays[reader] = lambda kind=kind, reader=reader: relay(kind, number, reader)
        on_input(reader, relays[reader])
    pidfd = os.pidfd_open(pids[number])
    on_input(pidfd, lambda: finish(number, pidfd, relays))


def serve():
    kind, number, size = HEADER.unpack(receive(HEADER.size))
    request = receive(size)
    if kind == b"r":
        start(number, request)
    elif kind == b"t":
        time.clock_settime(time.CLOCK_REALTIME, float(request))
    elif number in pids:
        os.kill(pids[number], int(request))


def hold_a_perf_event():
    """The kernel patches its scheduler for a task's first perf event and again after the last, and QEMU 7.2
    can go on running the half-patched code, which is a panic. With one held, it is patched only once."""
    perf_event_open = {"x86_64": 298, "aarch64": 241}[os.uname().machine]
    software, size, dummy, cloexec = 1, 64, 9, 8
    event = struct.pack("<IIQ", software, size, dummy).ljust(size, b"\0")
    assert ctypes.CDLL(None).syscall(perf_event_open, event, 0, -1, -1, ctypes.c_long(cloexec)) >= 0


hold_a_perf_event()
environment = {name: os.environ[name] for name in ("PATH", "HOME", "LANG")}
on_input(port, serve)
while True:
    for fd, handler in [(fd, handlers[fd]) for fd, _ in poller.poll()]:
        if handlers.get(fd) is handler:
            handler()
