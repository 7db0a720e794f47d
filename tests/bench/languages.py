"""How soon `why` answers in Python, Java and Go, and what `watch` costs beside servers in them."""
import time
from statistics import median

from support import HANGSNOOP, servers, wait_until
from support.languages import peer, program_of, scene

from .native import WATCH, sooner
from .stage import PYTHON, USAGE, family, started, timed
from .table import duration, footprint_rows, interleave, ratios, row, times

DELVE_COMMANDS = "printf 'goroutines\\nquit\\nn\\n' | \"$0\" attach \"$1\" --check-go-version=false " \
                 "--allow-non-terminal-interactive"


def saying(argv, text, least=1):
    """Gives the seconds that the command takes. It must print the text this often."""
    def measure():
        seconds, output = timed(argv)
        assert output.count(text) >= least, output
        return seconds

    return measure


def python(threads, rounds, *options):
    with started(scene("python-debian", "crowd"), "ready", env={"THREADS": str(threads)}) as crowd:
        time.sleep(1)
        samples = interleave(rounds, ours=saying([HANGSNOOP, "why", crowd.pid], "scenes.py"),
                             theirs=saying([peer("py-spy"), "dump", *options, "--pid", crowd.pid],
                                           "scenes.py", threads))
    return samples["ours"], samples["theirs"]


def answers(stage):
    ours, theirs = python(1000, 9)
    yield sooner("`why`, 1,000 Python threads", {"ours": ours, "py-spy": theirs}, "py-spy", 3)
    ours, theirs = python(3, 31, "--native")
    yield row("`why`, 3 Python threads, against `py-spy dump --native`", ratios(ours, theirs), times,
              beside=f"{duration(median(ours))}, py-spy {duration(median(theirs))}",
              at_most=(2, "at most 2x"))
    with started(scene("java-debian", "monitors idlePools")) as hung:
        time.sleep(2)
        jstack = program_of("java-debian").with_name("jstack")
        samples = interleave(15, ours=saying([HANGSNOOP, "why", hung.pid], "(proven)"),
                             jstack=saying([jstack, hung.pid], "Found one Java-level deadlock"))
    yield sooner("`why`, a cycle of Java monitors", samples, "jstack", 3)
    with started(scene("go-debian", "crowd deferred serve"), "ready", env={"GOROUTINES": "10000"}) as hung:
        time.sleep(1)
        delve = ["env", f"HOME={stage.folder}", "sh", "-c", DELVE_COMMANDS, peer("dlv"), hung.pid]
        samples = interleave(7, ours=saying([HANGSNOOP, "why", hung.pid], "10,000 "),
                             delve=saying(delve, "Goroutine ", 10000))
    yield sooner("`why`, 10,000 goroutines", samples, "delve", 10)


def beside_servers(stage):
    """Not every scan reads the languages, so this takes the whole of a minute and not a scan's median."""
    with family() as start:
        scope = []
        for name, server in servers.SERVERS.items():
            (stage.folder / name).mkdir(exist_ok=True)
            port = servers.free_port()
            scope += ["--pid", start(server(stage.folder / name, port)).pid]
            wait_until(lambda: servers.answers(port))
        watcher = start([*WATCH, *scope])
        watcher.wait_for("ready")
        time.sleep(10)
        usage = start([*PYTHON, USAGE, "window", watcher.pid, 60]).wait().wait_for("usage")
        watcher.stop().wait_for("summary", complete=True, findings=0)
    yield from footprint_rows("`watch --pid`, gunicorn, Tomcat and Prometheus", usage)
