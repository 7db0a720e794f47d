"""Real servers and runtimes give no finding, idle or under load, and `why` calls their idle threads idle.

They listen on unix sockets, or on loopback."""
import shutil

import pytest

from support import PROGRAMS, servers
from support.answers import restless, until
from support.cache import cached, call
from support.hangs import AS_NOBODY, assert_clean

pytestmark = pytest.mark.unsanitized

NGINX_SETTINGS = """
daemon off; pid nginx.pid; error_log stderr; worker_processes 2; thread_pool default threads=4;
events { accept_mutex on; }
http {
    access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server { listen unix:socket; root .; aio threads; }
}
"""
HTTP_LOAD = """
import socket
while True:
    with socket.socket(socket.AF_UNIX) as client:
        client.connect("socket")
        client.sendall(b"GET /nginx.conf HTTP/1.0\\r\\n\\r\\n")
        assert b" 200 " in client.recv(4096)
"""


def unpack(folder, *packages):
    """Installing these would set up and start their services."""
    downloads = cached(f"debs-{packages[0]}", packages,
                       lambda place: call("apt-get", "download", *packages, cwd=place))
    for package in downloads.glob("*.deb"):
        call("dpkg-deb", "--extract", package, folder / "root")
    return folder / "root"


@pytest.fixture
def assert_quiet(hangsnoop, check):
    """Watches for long enough that every lasting wait passes the age."""
    def look(server):
        options = ["--min-age", "1s", "--probes", "off"]
        assert_clean(hangsnoop("watch", "--json", "--pid", server.pid, "--duration", "1500ms", *options))
        assert_clean(check(server, *options))
        assert server.command.status is None, server.command

    return look


@pytest.fixture
def assert_idle(hangsnoop):
    """Apart from the thread that keeps looking for the test's gate, which is told as just that."""
    return lambda server: until(lambda: hangsnoop("why", "--json", server.pid, "--observe", "500ms"),
                                lambda result: all(str(server.gate) in text for text in restless(result)))


@pytest.fixture
def assert_quiet_server(assert_quiet, assert_idle, target, open_folder, wait_until):
    def look(argv, is_ready, load):
        server = target([*AS_NOBODY, *argv], cwd=open_folder)
        wait_until(lambda: is_ready(server) or server.command.status is not None)
        assert_quiet(server)
        assert_idle(server)
        client = target(load, cwd=open_folder)
        assert_quiet(server)
        assert client.command.status is None, client.command

    return look


@pytest.mark.parametrize("argv", [["java", PROGRAMS / "Pool.java"], ["node", PROGRAMS / "pool.js"],
                                  ["/usr/bin/python3", PROGRAMS / "healthy_wait.py", "pool"]],
                         ids=["java", "node", "python"])
def test_a_runtime_with_a_pool(target, assert_quiet, assert_idle, argv):
    pool = target(argv, gated=True)
    pool.command.wait_for_text("serving")
    assert_quiet(pool)
    assert_idle(pool)
    assert_quiet(pool.open_gate())


def test_postgresql(assert_quiet_server, open_folder):
    tools = unpack(open_folder, "postgresql-15", "postgresql-client-15") / "usr/lib/postgresql/15/bin"
    call(*AS_NOBODY, tools / "initdb", "--no-sync", "--no-locale", "-U", "tester", "data", cwd=open_folder)
    # Every client wants one lock, so most of them queue.
    (open_folder / "load.sql").write_text("SELECT pg_advisory_xact_lock(1), pg_sleep(0.01);\n")
    assert_quiet_server(
        [tools / "postgres", "-D", "data", "-k", open_folder, "-h", "", "-c", "shared_memory_type=mmap",
         "-c", "dynamic_shared_memory_type=mmap"],
        lambda server: "ready to accept" in server.command.stderr,
        [tools / "pgbench", "-n", "-h", open_folder, "-U", "tester", "-c8", "-T600", "-fload.sql",
         "postgres"])


def test_redis(assert_quiet_server, open_folder):
    # One file is both, and its name decides. This one comes without the service.
    (open_folder / "redis-server").symlink_to(shutil.which("redis-check-rdb"))
    assert_quiet_server(
        ["./redis-server", "--port", "0", "--unixsocket", "socket", "--io-threads", "2", "--save", "1 1"],
        lambda _: (open_folder / "socket").exists(),
        ["redis-benchmark", "-s", "socket", "-l", "-q", "-t", "set,lpush,lpop"])


def test_nginx(assert_quiet_server, open_folder):
    (open_folder / "nginx.conf").write_text(NGINX_SETTINGS)
    nginx = unpack(open_folder, "nginx") / "usr/sbin/nginx"
    assert_quiet_server(
        [nginx, "-p", open_folder, "-e", "stderr", "-c", "nginx.conf"],
        lambda server: len(server.pids) == 3, ["/usr/bin/python3", "-c", HTTP_LOAD])


@pytest.mark.parametrize("language", servers.SERVERS)
def test_a_server_in_a_language(target, assert_quiet, why, wait_until, tmp_path, language):
    port = servers.free_port()
    server = target(servers.SERVERS[language](tmp_path, port))
    wait_until(lambda: servers.answers(port) or server.command.status is not None)
    assert_quiet(server)
    idle = until(why(server, "--observe", "0"), lambda result: not restless(result))
    assert f'"language":"{language}"' in idle.stdout and idle.select("coverage") == []
    client = target(servers.load(port))
    assert_quiet(server)
    for _ in range(10):
        assert_clean(why(server, "--observe", "0", "--min-age", "1s")())
    assert client.command.status is None, client.command
