"""Forks while a thread is inside a buffered stream, and the child writes to that stream."""
import os
import select
import threading

SIZE = 1 << 20

reader, writer = os.pipe()
stream = open(writer, "wb")
thread = threading.Thread(target=stream.write, args=(bytes(SIZE),))
thread.start()
select.select([reader], [], [])  # the thread has the stream's lock, and cannot finish yet
if os.fork() == 0:
    stream.write(b"never written")
    os._exit(0)
while thread.is_alive():
    if select.select([reader], [], [], 0.01)[0]:
        os.read(reader, SIZE)
os.wait()
os._exit(0)
