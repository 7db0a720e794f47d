"""usage: habits.py HABIT. Says "ready", and then keeps up that habit in the current folder."""
import contextlib
import fcntl
import os
import select
import socket
import sqlite3
import subprocess
import sys
import time

SECRET = b"the-contents-of-a-buffer"


def ready():
    print("ready", flush=True)


def in_child(work):
    """Returns once a child has done the work. The child then sleeps with what the work returned."""
    done, signal = os.pipe()
    if os.fork() == 0:
        with contextlib.closing(work()):
            os.write(signal, b".")
            time.sleep(9999)
    os.read(done, 1)


def keep(attempt, pause=0.1):
    ready()
    while True:
        try:
            attempt()
        except OSError:
            pass
        if pause:
            time.sleep(pause)


def lock():
    file = open("lock", "w")
    fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    return file


def reopens_lock():
    in_child(lock)
    keep(lock, 1)


def takes_lock():
    keep(lock)


def sqlite():
    def begin():
        database = sqlite3.connect("database", isolation_level=None)
        database.execute("begin exclusive")
        return database

    in_child(begin)
    ready()
    sqlite3.connect("database", timeout=9999).execute("create table t(i)")


def closed_socket():
    server = socket.create_server(("127.0.0.1", 0))
    client = socket.create_connection(server.getsockname())
    server.accept()[0].close()
    keep(lambda: os.read(client.fileno(), 1), 0)


def full_pipe():
    _, end = os.pipe2(os.O_NONBLOCK)
    while select.select([], [end], [], 0)[1]:
        os.write(end, SECRET.ljust(4096))
    keep(lambda: os.write(end, SECRET))


def refused():
    taken = socket.socket()
    taken.bind(("127.0.0.1", 0))
    keep(lambda: socket.socket().connect(taken.getsockname()))


def unreachable():
    """For a network namespace that has no route."""
    keep(lambda: socket.socket().connect(("192.0.2.7", 5432)))


def child():
    keep(subprocess.Popen(["sleep", "9999"]).poll)


def heartbeat():
    keep(lambda: os.write(2, SECRET + b"\n"))


def event_loop():
    server = socket.create_server(("127.0.0.1", 0))
    keep(lambda: select.select([server], [], [], 0.05), 0)


def busy_server():
    """Half of its reads fail."""
    ours, theirs = socket.socketpair()
    if os.fork() == 0:
        while theirs.send(SECRET):
            theirs.recv(99)
    ours.setblocking(False)

    def serve():
        select.select([ours], [], [], 1)
        while True:
            ours.send(ours.recv(99))

    keep(serve, 0)


def computes():
    ready()
    number = 1
    while True:
        number = number * 6364136223846793005 % (2 ** 521 - 1)


globals()[sys.argv[1]]()
