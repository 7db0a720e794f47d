"""usage: socket_waits.py SHAPE [TRANSPORT]
Blocks on sockets, in the shape that one of the functions below describes. It runs in its working directory,
and makes its own network namespaces where it needs any."""
import asyncio
import ctypes
import fcntl
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
import time

LIBC = ctypes.CDLL(None, use_errno=True)
CLONE_NEWNET = 0x40000000
TRANSPORT = sys.argv[2] if len(sys.argv) > 2 else "tcp"
ADDRESSES = {"tcp": (socket.AF_INET, ("127.0.0.1", 0)), "tcp6": (socket.AF_INET6, ("::1", 0)),
             "veth": (socket.AF_INET, ("0.0.0.0", 0))}
PAIRS = {"pair": socket.SOCK_STREAM, "seqpacket": socket.SOCK_SEQPACKET, "datagram": socket.SOCK_DGRAM}


def ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def enter_new_network():
    assert LIBC.unshare(CLONE_NEWNET) == 0
    ip("link set lo up")


def in_child(work, *arguments):
    if not os.fork():
        work(*arguments)
        os._exit(0)


def in_thread(work, *arguments):
    thread = threading.Thread(target=work, args=arguments)
    thread.start()
    return thread


def listen(backlog=8):
    """Gives the listener, and a function that connects to it."""
    if TRANSPORT == "veth":
        enter_new_network()
    family, address = ADDRESSES.get(TRANSPORT, (socket.AF_UNIX, "server.sock"))
    listener = socket.socket(family)
    listener.bind(address)
    listener.listen(backlog)
    address = listener.getsockname()

    def connect():
        listener.close()
        if TRANSPORT in ("veth", "shared-path"):
            enter_new_network()
        if TRANSPORT == "veth":
            ip(f"link add name inner type veth peer name outer netns {os.getppid()}",
               "address add 192.0.2.2/24 dev inner", "link set inner up")
            subprocess.run(["nsenter", "-t", str(os.getppid()), "-n", "sh", "-c",
                            "ip address add 192.0.2.1/24 dev outer; ip link set outer up"], check=True)
        client = socket.socket(family)
        client.connect(("192.0.2.1", address[1]) if TRANSPORT == "veth" else address)
        return client

    return listener, connect


def converse(parent, child):
    """Each function gets its own end of one connection."""
    if TRANSPORT in PAIRS:
        ours, theirs = socket.socketpair(type=PAIRS[TRANSPORT])
        in_child(lambda: (ours.close(), child(theirs)))
        theirs.close()
    else:
        listener, connect = listen()
        in_child(lambda: child(connect()))
        ours = listener.accept()[0]
    parent(ours)


def flood(end):
    while True:
        end.sendall(bytes(60000))


def receive(end):
    end.recv(1)


def with_timeout(option, work):
    def limited(end):
        end.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", 3600, 0))
        work(end)

    return limited


def mutex():
    return ctypes.create_string_buffer(64)


def take_both(first, second, barrier):
    LIBC.pthread_mutex_lock(first)
    barrier.wait()
    LIBC.pthread_mutex_lock(second)


def deadlock_two_threads(on_main_thread):
    a, b, barrier = mutex(), mutex(), threading.Barrier(2)
    in_thread(take_both, a, b, barrier)
    if on_main_thread:
        take_both(b, a, barrier)
    in_thread(take_both, b, a, barrier)


# These hang.

def both_send():
    converse(flood, flood)


def both_send_with_heartbeats():
    converse(*[lambda end: (in_thread(time.sleep, 3600), flood(end))] * 2)


def both_receive():
    converse(receive, receive)


def among_spare_sockets():
    for _ in range(100):
        socket.socket().detach()
    converse(receive, receive)


def both_poll():
    converse(*[lambda end: select.select([end], [], [])] * 2)


def unread_child():
    converse(lambda end: os.wait(), flood)


def with_pipe():
    reader, writer = os.pipe()
    converse(lambda end: (os.close(writer), os.read(reader, 1)), receive)


def with_lock():
    def lock():
        fcntl.flock(os.open("lock", os.O_CREAT), fcntl.LOCK_EX)

    converse(lambda end: (lock(), end.send(b"x"), receive(end)), lambda end: (receive(end), lock()))


def never_accepts():
    listener, connect = listen()
    in_child(lambda: receive(connect()))
    os.wait()


def full_backlog():
    listener, connect = listen(0)
    in_child(lambda: (connect(), connect()))
    os.wait()


def deadlocked_server():
    """One client is accepted, and one is not. Each waits on a thread that is not its first."""
    listener, connect = listen()
    for _ in range(2):
        in_child(lambda: (in_thread(receive, connect()), time.sleep(3600)))
    with listener.accept()[0]:
        deadlock_two_threads(on_main_thread=True)


def deadlocked_handlers():
    """The server still accepts, and still reads from the second client."""
    listener, connect = listen()
    in_child(lambda: receive(connect()))
    with listener.accept()[0] as first:
        in_child(lambda: (first.close(), receive(connect())))
        in_thread(receive, listener.accept()[0])
        deadlock_two_threads(on_main_thread=False)
        listener.accept()


# These look alike, and are healthy.

def receive_timeout():
    converse(receive, with_timeout(socket.SO_RCVTIMEO, receive))


def send_timeout():
    converse(flood, with_timeout(socket.SO_SNDTIMEO, flood))


def polling_server():
    listener, connect = listen()
    in_child(lambda: receive(connect()))
    select.select([listener.accept()[0], listener], [], [])


def threaded_server():
    listener, connect = listen()
    in_child(lambda: [thread.join() for thread in [in_thread(receive, connect()) for _ in range(3)]])
    while True:
        in_thread(receive, listener.accept()[0])


def reader_threads():
    converse(*[lambda end: (in_thread(receive, end), time.sleep(3600))] * 2)


def signalled_master():
    signal.signal(signal.SIGCHLD, lambda *_: None)
    converse(lambda end: signal.pause(), receive)


def reloading_daemon():
    converse(lambda end: (signal.signal(signal.SIGHUP, lambda *_: end.send(b"x")), receive(end)), receive)


def idle_event_loop():
    asyncio.new_event_loop().run_forever()


def wide_poll():
    """It polls more descriptors than the wait graph follows, with a timeout."""
    listener, _ = listen()
    poller, pairs = select.poll(), [socket.socketpair() for _ in range(20)]
    for end in listener, *(pair[0] for pair in pairs):
        poller.register(end, select.POLLIN)
    poller.poll(3600000)


def passed_on():
    """The far end is also in flight to a third process, which has yet to take it."""
    ours, theirs = socket.socketpair()
    in_child(lambda: time.sleep(3600))
    converse(lambda end: (socket.send_fds(ours, [b"x"], [end.fileno()]), receive(end)), receive)


def remote_peers():
    """Nothing answers at these addresses, which exist only in a namespace of its own."""
    enter_new_network()
    ip("link add name near type veth peer name far", "address add 192.0.2.2/24 dev near", "link set near up",
       "link set far up", *(f"neighbour add 192.0.2.{n} lladdr 02:00:00:00:00:01 dev near" for n in (77, 78)))
    for address in ("192.0.2.77", 5432), ("192.0.2.77", 80), ("192.0.2.78", 80):
        in_child(socket.create_connection, address)
    converse(receive, lambda end: time.sleep(3600))


globals()[sys.argv[1]]()
