#!/usr/bin/python3
"""usage: systemd_219.py SOCKET

Relays connections from SOCKET to PID 1, and takes out of its answers what systemd 219 did not have.
"""
import contextlib
import socket
import sys
import threading

from gi.repository import Gio, GLib

LATER_METHODS = {"GetJobBefore", "GetJobAfter", "ListUnitsByPatterns", "ListUnitsByNames"}
LATER_PROPERTIES = {"NRestarts", "StateChangeTimestamp", "StateChangeTimestampMonotonic", "RuntimeMaxUSec",
                    "JobRunningTimeoutUSec", "UpheldBy"}
RENAMED = {"StartLimitIntervalUSec": "StartLimitInterval"}
NO_FLAGS = Gio.DBusCapabilityFlags.NONE


def old_properties(entries):
    pairs = map(entries.get_child_value, range(entries.n_children()))
    values = {pair.get_child_value(0).get_string(): pair.get_child_value(1).get_variant() for pair in pairs}
    # It kept the last failure in Result=, where later versions keep the first.
    if "NRestarts" in values and values["ActiveState"].unpack() == "failed" and (
            values["Result"].unpack() == "start-limit-hit"
            or values["NRestarts"].unpack() >= values["StartLimitBurst"].unpack()):
        values["Result"] = GLib.Variant("s", "start-limit")
    return {RENAMED.get(name, name): value for name, value in values.items() if name not in LATER_PROPERTIES}


def as_of_old(blob):
    message = Gio.DBusMessage.new_from_blob(blob, NO_FLAGS)
    if message.get_member() in LATER_METHODS:
        message.set_member("NoSuchMethod")
    elif message.get_signature() == "a{sv}":
        entries = message.get_body().get_child_value(0)
        message.set_body(GLib.Variant("(a{sv})", [old_properties(entries)]))
    else:
        return blob
    return message.to_blob(NO_FLAGS)


def relay(source, sink):
    """The handshake is lines in capitals. A message begins with a small l."""
    with contextlib.suppress(OSError), source.makefile("rb") as stream:
        while first := stream.read(1):
            if first == b"l":
                header = first + stream.read(15)
                sink.sendall(as_of_old(header + stream.read(Gio.DBusMessage.bytes_needed(header) - 16)))
            else:
                sink.sendall(first + stream.readline())
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


listener = socket.socket(socket.AF_UNIX)
listener.bind(sys.argv[1])
listener.listen()
print("listening", flush=True)
while True:
    client, manager = listener.accept()[0], socket.socket(socket.AF_UNIX)
    manager.connect("/run/systemd/private")
    for ends in (client, manager), (manager, client):
        threading.Thread(target=relay, args=ends).start()
