"""What `why` answers, for tests on this machine and in a guest."""
from .process import wait_until

PYTHON = ["/usr/bin/python3", "-c"]
AT_REST = {"idle", "sleeping"}
PAIR = """
import os, signal, socket, sys, threading, time
domain, address = (socket.AF_UNIX, "socket") if sys.argv[1] == "unix" else (socket.AF_INET, ("127.0.0.1", 0))
listener, client = socket.socket(domain), socket.socket(domain)
listener.bind(address)
listener.listen()
address = listener.getsockname()
if not os.fork():
    {server}
    sys.exit()
listener.close()
client.connect(address)
{client}
"""
DATAGRAMS = """
import os, signal, socket, sys, time
server, client = (socket.socket(socket.{family}, socket.SOCK_DGRAM) for _ in range(2))
server.bind({address!r})
address = server.getsockname()
if not os.fork():
    {server}
    sys.exit()
server.close()
{client}
"""
ASKS = "client.send(b'hello'); client.recv(1)"


def shell(script):
    """The last command keeps bash from replacing itself with the one before."""
    return ["bash", "-c", f"{script}; :"]


def pair(server, client, domain):
    """A client, and its server as its child, that each run a line of Python. The domain is tcp or unix."""
    return [*PYTHON, PAIR.format(server=server, client=client), domain]


def datagrams(server, client, address):
    """As pair(), with datagram sockets: unix ones if the address is a name, and else UDP."""
    family = "AF_UNIX" if isinstance(address, str) else "AF_INET6" if ":" in address[0] else "AF_INET"
    return [*PYTHON, DATAGRAMS.format(server=server, client=client, family=family, address=address)]


def until(ask, is_ready, describe=repr):
    """Asks again until the program under test has got as far as its hang. Returns that result."""
    last = []

    def attempt():
        last[:] = [ask()]
        return is_ready(last[0])

    try:
        wait_until(attempt, timeout=60, interval=0.1)
    except AssertionError:
        raise AssertionError(f"the last try gave {[describe(result) for result in last]}") from None
    return last[0]


def first_answer(ask, cause, saying=""):
    """The first record, once that is a wait with this cause and these words in its summary."""
    def is_ready(result):
        first = result.records[0]
        return first["type"] == "wait" and first["cause"]["type"] == cause and saying in first["summary"]

    return until(ask, is_ready).records[0]


def story(record):
    """The chain of an answer or a finding, as one text."""
    return "\n".join(f"{link['from']['name']} {link['why']}" for link in record["chain"])


def programs(record):
    """The programs along a chain, in order."""
    paths = [link[end].get("exe") for link in record["chain"] for end in ("from", "to")]
    return list(dict.fromkeys(path.split("/")[-1] for path in paths if path))


def restless(result):
    """The summaries of the answers that are neither idle nor asleep."""
    assert result.select("wait"), result
    return [wait["summary"] for wait in result.select("wait") if wait["state"] not in AT_REST]
