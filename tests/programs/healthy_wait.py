"""Python at rest, in the same futex call as a child stuck on an inherited lock; or a pool at work."""
import multiprocessing
import os
import sys
import threading

mode = sys.argv[1]
if mode == "forked-event":
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    if os.fork():
        os.wait()
        sys.exit()
if mode in ("pool", "busy-pool"):
    pool = multiprocessing.Pool(3)
    pool.map(abs, range(100))
    print("working", flush=True)
    while mode == "busy-pool":
        pool.map(abs, range(100), chunksize=1)
threading.Event().wait()
