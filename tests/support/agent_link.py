"""The host's end of the port to inside/agent.py."""
import contextlib
import itertools
import socket
import struct
import threading

from .process import Command

HEADER = struct.Struct("<cII")


class GuestCommand(Command):
    def __init__(self, link, number, script):
        super().__init__(script)
        self._link, self._number = link, number

    def send_signal(self, number):
        self._link.send(b"k", self._number, b"%d" % number)


class AgentLink:
    def __init__(self, path):
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(str(path))
        self._commands = {}
        self._numbers = itertools.count(1)
        self._sending = threading.Lock()
        threading.Thread(target=self._follow, daemon=True).start()

    def send(self, kind, number, data):
        with self._sending:
            self._socket.sendall(HEADER.pack(kind, number, len(data)) + data)

    def start(self, script, stdin=b""):
        number = next(self._numbers)
        command = self._commands[number] = GuestCommand(self, number, script)
        self.send(b"r", number, script.encode(errors="surrogateescape") + b"\0" + stdin)
        return command

    def _follow(self):
        with contextlib.suppress(OSError, struct.error), self._socket.makefile("rb") as stream:
            while True:
                kind, number, size = HEADER.unpack(stream.read(HEADER.size))
                data, command = stream.read(size), self._commands[number]
                if len(data) < size:
                    break
                if kind == b"o":
                    command.output += data
                elif kind == b"e":
                    command.errors += data
                elif kind == b"p":
                    command.pid = int(data)
                else:
                    command.status = int(data)
        for command in list(self._commands.values()):
            if command.status is None:
                command.errors += b"\nthe guest went away"
                command.status = 255

    def close(self):
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()
