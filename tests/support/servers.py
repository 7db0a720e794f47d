"""Debian's servers in Python, Java and Go. Each function gives the argv of one that listens on a port of
loopback, and keeps its files in a folder."""
import socket
import urllib.request

from .cache import cached, call
from .languages import DEBIAN

TOMCAT = "/usr/share/tomcat10"
TOMCAT_SETTINGS = """
<Server port="-1"><Service name="Catalina">
  <Connector address="127.0.0.1" port="{port}"/>
  <Engine name="Catalina" defaultHost="localhost"><Host name="localhost" appBase="webapps"/></Engine>
</Service></Server>
"""
TOMCAT_APPLICATION = """
<web-app>
  <servlet><servlet-name>files</servlet-name>
    <servlet-class>org.apache.catalina.servlets.DefaultServlet</servlet-class></servlet>
  <servlet-mapping><servlet-name>files</servlet-name><url-pattern>/</url-pattern></servlet-mapping>
</web-app>
"""
WSGI_APPLICATION = """
import logging, threading
lock = threading.Lock()
def app(_, respond):
    with lock:
        logging.getLogger().debug("%d", sum(range(5000)))
    respond("200 OK", [])
    return [b"ok"]
"""
PROMETHEUS_SETTINGS = """
scrape_configs:
- {{job_name: self, scrape_interval: 1s, static_configs: [{{targets: ["127.0.0.1:{port}"]}}]}}
"""
LOAD = """
import http.client, sys, threading
def ask():
    connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
    while True:
        connection.request("GET", "/metrics")
        assert connection.getresponse().read()
for _ in range(5):
    threading.Thread(target=ask, daemon=True).start()
ask()
"""


def prometheus_bin():
    """Debian's Prometheus, unpacked: installing it would start a server on every interface."""
    def unpack(folder):
        call("apt-get", "download", "prometheus", cwd=folder)
        for package in folder.glob("*.deb"):
            call("dpkg-deb", "--extract", package, folder)
            package.unlink()

    return cached("prometheus", "unpacked", unpack) / "usr/bin"


def gunicorn(folder, port):
    (folder / "site_app.py").write_text(WSGI_APPLICATION)
    return ["/usr/bin/gunicorn", "--chdir", folder, "--bind", f"127.0.0.1:{port}", "--workers", 2,
            "--threads", 4, "site_app:app"]


def tomcat(folder, port):
    for name, text in {"conf/server.xml": TOMCAT_SETTINGS.format(port=port), "webapps/ROOT/metrics": "ok",
                       "webapps/ROOT/WEB-INF/web.xml": TOMCAT_APPLICATION,
                       "conf/catalina.properties": 'common.loader="${catalina.home}/lib/*.jar"\n'
                       "tomcat.util.scan.StandardJarScanFilter.jarsToSkip=*.jar\n"}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text.strip())
    return [DEBIAN["java"], "-Xmx128m", "-XX:-UsePerfData", f"-Dcatalina.home={TOMCAT}",
            f"-Dcatalina.base={folder}", "-cp", f"{TOMCAT}/bin/bootstrap.jar:{TOMCAT}/bin/tomcat-juli.jar",
            "org.apache.catalina.startup.Bootstrap", "start"]


def prometheus(folder, port):
    (folder / "prometheus.yml").write_text(PROMETHEUS_SETTINGS.format(port=port))
    return [prometheus_bin() / "prometheus", f"--config.file={folder}/prometheus.yml",
            f"--storage.tsdb.path={folder}/data", f"--web.listen-address=127.0.0.1:{port}"]


SERVERS = {"python": gunicorn, "java": tomcat, "go": prometheus}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def answers(port):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://127.0.0.1:{port}/metrics", timeout=10).read()
    except OSError:
        return None


def load(port):
    return ["/usr/bin/python3", "-c", LOAD, port]
