"""Python at rest, in the same futex call as a child stuck on an inherited lock.

event          it waits for an event
forked-event   a child of a threaded parent does
pool           it has a process pool, which gets work when the file $GATE appears
"""
import multiprocessing
import os
import sys
import threading
import time

mode = sys.argv[1]
if mode == "forked-event":
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    if os.fork():
        os.wait()
        sys.exit()
if mode == "pool":
    pool = multiprocessing.Pool(3)
    pool.map(abs, range(100))
    print("serving", flush=True)
    while "GATE" in os.environ:
        if os.path.exists(os.environ["GATE"]):
            pool.map(abs, range(100), chunksize=1)
        else:
            time.sleep(0.05)
threading.Event().wait()
