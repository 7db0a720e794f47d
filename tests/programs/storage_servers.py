"""usage: storage_servers.py nfs FOLDER... | nbd DEVICE

Sets up a mount or a device, says "ready", and serves it from this process until that is stopped or killed.
An NFS server listens on $ADDRESS, or on loopback. Needs root, and belongs in a guest.
"""
import ctypes
import fcntl
import os
import socket
import struct
import sys
import threading

NFS, MOUNT = 100003, 100005
DIRECTORY = struct.pack(">5I", 2, 0o755, 2, 0, 0) + struct.pack(">2Q2I2Q6I", 4096, 4096, 0, 0, 1, 1, *[0] * 6)
OK, NO_ATTRIBUTES = bytes(4), bytes(4)
# What RFC 1813 has a version 3 server answer, for an export that is one empty folder.
ANSWERS = {
    (MOUNT, 1): OK + struct.pack(">I4s2I", 4, b"root", 1, 1),
    (NFS, 1): OK + DIRECTORY,
    (NFS, 3): struct.pack(">I", 2) + NO_ATTRIBUTES,
    (NFS, 4): OK + NO_ATTRIBUTES + struct.pack(">I", 0x3f),
    (NFS, 18): OK + NO_ATTRIBUTES + struct.pack(">6QI", *[1 << 20] * 6, 0),
    (NFS, 19): OK + NO_ATTRIBUTES + struct.pack(">7IQ3I", *[8192] * 7, 1 << 32, 1, 0, 0),
    (NFS, 20): OK + NO_ATTRIBUTES + struct.pack(">6I", 1, 255, 1, 1, 0, 1),
}
NBD_SET_SOCK, NBD_SET_BLKSIZE, NBD_DO_IT, NBD_SET_SIZE_BLOCKS = 0xab00, 0xab01, 0xab03, 0xab07
NBD_REPLY = 0x67446698


def in_thread(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def answer_calls(connection):
    calls = connection.makefile("rb")
    while mark := calls.read(4):
        call = calls.read(struct.unpack(">I", mark)[0] & 0x7fffffff)
        program, procedure = struct.unpack_from(">I4xI", call, 12)
        reply = call[:4] + struct.pack(">I16x", 1) + ANSWERS.get((program, procedure), b"")
        connection.sendall(struct.pack(">I", 0x80000000 + len(reply)) + reply)


def accept_clients(listener):
    while True:
        in_thread(answer_calls, listener.accept()[0])


def nfs(*folders):
    address = os.environ.get("ADDRESS", "127.0.0.1")
    listener = socket.create_server((address, 0))
    port = listener.getsockname()[1]
    in_thread(accept_clients, listener)
    options = f"nfsvers=3,addr={address},port={port},mountport={port},mountproto=tcp," \
              "nolock,noacl,nosharecache"
    for folder in folders:
        assert ctypes.CDLL(None).mount(b"server:/export", folder.encode(), b"nfs", 0, options.encode()) == 0
    print("ready", flush=True)
    threading.Event().wait()


def nbd(path):
    """Its child runs the device. It answers reads with zeros, except those of the third megabyte."""
    ours, theirs = socket.socketpair()
    device = os.open(path, os.O_RDWR)
    fcntl.ioctl(device, NBD_SET_BLKSIZE, 4096)
    fcntl.ioctl(device, NBD_SET_SIZE_BLOCKS, 4096)
    fcntl.ioctl(device, NBD_SET_SOCK, theirs.fileno())
    if not os.fork():
        fcntl.ioctl(device, NBD_DO_IT)
        os._exit(0)
    print("ready", flush=True)
    while request := ours.recv(28, socket.MSG_WAITALL):
        handle, offset, size = struct.unpack(">8x8sQI", request)
        if offset >> 20 != 2:
            ours.sendall(struct.pack(">II8s", NBD_REPLY, 0, handle) + bytes(size))


{"nfs": nfs, "nbd": nbd}[sys.argv[1]](*sys.argv[2:])
