"""scenes.py NAME [heartbeat]: a hang, or a healthy program that looks like one. It runs on Python 3.6 too."""
import asyncio
import contextlib
import ctypes
import multiprocessing
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

forking = multiprocessing.get_context("fork")
both = threading.Barrier(2)
cache = threading.Lock()


def start(name, function, *arguments, daemon=False):
    thread = threading.Thread(target=function, args=arguments, name=name, daemon=daemon)
    thread.start()
    return thread


def cross(take, first, second):
    for thread in [start("pay", take, first, second), start("prüfen", take, second, first)]:
        thread.join()


def transfer(mine, theirs):
    with mine:
        both.wait()
        with theirs:
            pass


def lock_cycle():
    cross(transfer, threading.Lock(), threading.Lock())


def rlock_cycle():
    cross(transfer, threading.RLock(), threading.RLock())


def condition_cycle():
    cross(transfer, threading.Condition(threading.Lock()), threading.Condition(threading.Lock()))


def acquire_cycle():
    def take(mine, theirs):
        mine.acquire()
        both.wait()
        theirs.acquire()

    cross(take, threading.Lock(), threading.Lock())


def wrapper_cycle():
    @contextlib.contextmanager
    def locked(lock):
        with lock:
            yield

    cross(lambda mine, theirs: transfer(locked(mine), locked(theirs)), threading.Lock(), threading.Lock())


def handled_cycle():
    signal.signal(signal.SIGHUP, lambda *_: None)
    lock_cycle()


def relock():
    with cache:
        with cache:
            pass


def join_cycle():
    lock = threading.RLock()
    with lock:
        start("helper", lock.acquire).join()


def future_cycle():
    lock = threading.RLock()
    with lock:
        ThreadPoolExecutor(1).submit(transfer_one, lock).result()


def transfer_one(lock):
    with lock:
        pass


def dead_owner():
    lock = threading.RLock()
    start("careless", lock.acquire).join()
    transfer_one(lock)


def import_cycle():
    with open("plugin.py", "w") as module:
        module.write("import __main__\n__main__.start('loader', __import__, 'plugin').join()\n")
    sys.path.insert(0, ".")
    __import__("plugin")


def gil_cycle():
    keeps_gil, drops_gil, mutex = ctypes.PyDLL(None), ctypes.CDLL(None), ctypes.create_string_buffer(64)

    def native():
        drops_gil.pthread_mutex_lock(mutex)
        both.wait()
        while True:
            time.sleep(0.01)

    start("native", native)
    both.wait()
    keeps_gil.pthread_mutex_lock(mutex)


def inherited(work=lambda: transfer_one(cache)):
    def refresh():
        with cache:
            both.wait()
            both.wait()

    start("refresh", refresh)
    both.wait()
    child = forking.Process(target=work)
    child.start()
    both.wait()
    child.join()


def inherited_beside_threads():
    inherited(lambda: (start("heartbeat", beat), transfer_one(cache)))


def process_cycle():
    global both
    both, first, second = forking.Barrier(2), forking.Lock(), forking.Lock()
    forking.Process(target=transfer, args=[first, second]).start()
    transfer(second, first)


def killed_worker():
    tasks = forking.Queue()
    victim = forking.Process(target=tasks.get)
    victim.start()
    while tasks._rlock.acquire(False):
        tasks._rlock.release()
        time.sleep(0.01)
    os.kill(victim.pid, signal.SIGKILL)
    victim.join()
    tasks.get()


def unread_child():
    subprocess.Popen(["seq", "1000000"], stdout=subprocess.PIPE).wait()


def starved_pool():
    pool = ThreadPoolExecutor(2)

    def outer():
        both.wait()
        return pool.submit(int).result()

    for future in [pool.submit(outer), pool.submit(outer)]:
        future.result()


def lost_event():
    finished = threading.Event()
    finished.wait()


def lost_future():
    async def fetch():
        await loop.create_future()

    async def serve():
        await fetch()

    loop = asyncio.new_event_loop()
    loop.run_until_complete(serve())


def forgotten_worker():
    start("worker", queue.Queue().get)


def sleeping_holder():
    def hold():
        with cache:
            both.wait()
            time.sleep(9999)

    start("holder", hold)
    both.wait()
    transfer_one(cache)


def full_stream():
    stream = subprocess.Popen(["sleep", "9999"], stdin=subprocess.PIPE, universal_newlines=True).stdin

    def say():
        while True:
            print("x" * 100, file=stream, flush=True)

    start("writer", say)
    time.sleep(0.5)
    say()


def stopped_holder():
    def hold():
        with lock:
            both.wait()
            os.kill(os.getpid(), signal.SIGSTOP)

    both, lock = forking.Barrier(2), forking.Lock()
    forking.Process(target=hold).start()
    both.wait()
    transfer_one(lock)


def timed_cycle():
    def take(mine, theirs):
        with mine:
            both.wait()
            theirs.acquire(timeout=9999)

    cross(take, threading.RLock(), threading.RLock())


def idle_pools():
    processes, threads, condition = forking.Pool(3), ThreadPoolExecutor(3), threading.Condition()

    def wait():
        with condition:
            condition.wait()

    def take_turns(tasks):
        with cache:
            tasks.get()

    processes.map(abs, range(9))
    list(threads.map(time.sleep, [0.01] * 9))
    for number in range(2):
        start("condition", wait)
        start("turns", take_turns, queue.Queue())
    start("event", threading.Event().wait)
    start("semaphore", threading.Semaphore(0).acquire)
    forking.Process(target=lambda: (start("sleeper", time.sleep, 9999), threading.Event().wait(9999))).start()
    time.sleep(9999)


def idle_loop():
    loop = asyncio.new_event_loop()
    loop.add_signal_handler(signal.SIGTERM, loop.stop)
    loop.run_forever()


def lock_as_signal():
    signal.signal(signal.SIGTERM, lambda *_: cache.release())
    cache.acquire()
    cache.acquire()


def handed_over():
    """Two threads wait as in a cycle, but the main one is going to release a lock."""
    first, second = threading.Lock(), threading.Lock()

    def stage(source, sink):
        source.acquire()
        sink.release()

    first.acquire()
    second.acquire()
    start("first", stage, first, second)
    start("second", stage, second, first)
    time.sleep(9999)
    first.release()


def contended():
    locks = [threading.Lock(), threading.RLock()]

    def work(order):
        while True:
            with cache, locks[order], locks[1 - order]:
                sum(range(1000))

    for number in range(4):
        start("worker", work, number % 2)


def crowd():
    """For comparing frames: threads at many depths, in methods, generators and nested functions."""
    class Node:
        def __init__(self, depth):
            list(self.walk(depth))

        def walk(self, depth):
            yield sorted([depth], key=lambda _: Node(depth - 1) if depth else tasks.get())

    tasks = queue.Queue()
    for number in range(int(os.environ.get("THREADS", 4)) - 1):
        start("worker-%d" % number, Node, number % 4)
    print("ready", flush=True)
    time.sleep(9999)


def logging_cycle():
    """A handler formats its record under a lock of its own."""
    import logging

    class Entry:
        def __str__(self):
            both.wait()
            with cache:
                return "entry"

    def refresh():
        with cache:
            both.wait()
            logging.warning("refreshed")

    start("refresh", refresh)
    logging.warning("%s", Entry())


def beat():
    while True:
        time.sleep(5)


if "heartbeat" in sys.argv:
    start("heartbeat", beat, daemon=True)
globals()[sys.argv[1]]()
