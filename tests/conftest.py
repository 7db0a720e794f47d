"""The fixtures that docs/internals/testing.md describes."""
import functools
import os
import shutil
import signal
import tempfile

import pytest

from support import HANGSNOOP, PATIENCE, SUITES, X86_64, Guest, Libc, process, sweep
from support.libc import CONDA_LIBCS, conda_client

pytest.register_assert_rewrite("support.stage")

SANITIZER_REPORTS = ("ERROR: AddressSanitizer", "ERROR: LeakSanitizer", ": runtime error: ")


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="also run all that is too slow for CI")


def pytest_configure(config):
    sweep.is_thorough = config.getoption("thorough")
    restore_signals()


def restore_signals():
    """A suite that a script starts with &, or under nohup, ignores these signals, and so would every program
    that it runs. That changes what can wake them, and so what hangsnoop rightly says of them."""
    for number, usual in ((signal.SIGINT, signal.default_int_handler), (signal.SIGQUIT, signal.SIG_DFL),
                          (signal.SIGHUP, signal.SIG_DFL)):
        signal.signal(number, usual)


def is_thorough(item):
    """A suite shows in a test's id, or else among its parameters."""
    words = [item.name, *map(str, item.callspec.params.values())] if hasattr(item, "callspec") else []
    is_on_other_suite = any(suite in word for word in words for suite in SUITES if suite != "bookworm")
    return item.get_closest_marker("thorough") or (item.get_closest_marker("one_suite") and is_on_other_suite)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if not config.getoption("thorough"):
        config.hook.pytest_deselected(items=[item for item in items if is_thorough(item)])
        items[:] = [item for item in items if not is_thorough(item)]
    for item in items:
        if {"guests", "new_guest"} & set(item.fixturenames):
            item.add_marker("guest")
    # Slow tests go first, so that the quick ones can even out the workers at the end.
    items.sort(key=lambda item: not item.get_closest_marker("guest"))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"CI runs every test, but this one was skipped: {report.longrepr[2]}"
    if report.failed:
        for guest in getattr(item, "funcargs", {}).values():
            if isinstance(guest, Guest):
                report.sections.append((f"console of the {guest}", guest.console[-4000:]))


@pytest.fixture(scope="session")
def libc():
    """libc("2.17", stripped=False) is a private copy of that glibc, open to every user."""
    folder = tempfile.mkdtemp(prefix="hangsnoop-libcs-", dir="/var/tmp")
    os.chmod(folder, 0o755)

    @functools.cache
    def copy(version, stripped, processor):
        if version in CONDA_LIBCS and not conda_client():
            pytest.skip(f"glibc {version} comes from conda-forge: install micromamba, mamba or conda")
        place = f"{folder}/{version}{processor.suffix}{'-stripped' if stripped else ''}"
        os.makedirs(place, exist_ok=True)
        return Libc(version, place, stripped, processor)

    yield lambda version, stripped=False, processor=X86_64: copy(version, stripped, processor)
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def incident_libc(libc):
    """A glibc that can leak fork's locks: CentOS 7's, or bullseye's where there is no conda client."""
    return libc("2.17" if conda_client() else "2.31")


@pytest.fixture
def family():
    members = process.Family()
    yield members
    members.kill()


@pytest.fixture
def spawn(family):
    """Like subprocess.Popen. The process and its descendants are killed after the test."""
    return family.spawn


@pytest.fixture
def start(family):
    """start(argv) is a running Command. A sanitizer's report fails the test, whatever the exit status."""
    commands = []

    def start_one(argv, **options):
        commands.append(process.LocalCommand(family, argv, **options))
        return commands[-1]

    yield start_one
    for command in commands:
        assert not any(report in command.stderr for report in SANITIZER_REPORTS), command


@pytest.fixture
def run(start):
    """run(argv) is a finished Command."""
    return lambda argv, timeout=PATIENCE, **options: start(argv, **options).wait(timeout)


@pytest.fixture
def hangsnoop(run):
    """hangsnoop("check", "--json") is a finished Command."""
    return lambda *arguments, **options: run([HANGSNOOP, *arguments], **options)


@pytest.fixture
def watch(start):
    """watch(*arguments) is a running `watch --json` that has attached its probes, unless ready=False."""
    def start_watch(*arguments, ready=True, **options):
        command = start([HANGSNOOP, "watch", "--json", *arguments], **options)
        if ready:
            command.wait_for("ready")
        return command

    return start_watch


@pytest.fixture(scope="session")
def wait_until():
    return process.wait_until


@pytest.fixture(scope="session")
def guests():
    """guests(suite) is the run's guest of that suite, as it was just after boot."""
    running = {}

    def clean_guest(suite, processor=X86_64):
        if (suite, processor) in running:
            guest = running.pop((suite, processor))
            guest.reset()
        else:
            guest = Guest(suite, processor=processor)
            guest.checkpoint()
        running[suite, processor] = guest
        return guest

    yield clean_guest
    for guest in running.values():
        guest.close()


def lend(guest):
    yield guest
    guest.pause()


@pytest.fixture
def guest(guests):
    yield from lend(guests("bookworm"))


@pytest.fixture(params=SUITES)
def any_guest(guests, request):
    """Each suite in turn. To pick: parametrize("any_guest", ["trixie"], indirect=True)."""
    yield from lend(guests(request.param))


@pytest.fixture
def new_guest():
    """new_guest(suite, packages=[...], memory=MB, dist=False) is a guest made to order."""
    made = []

    def make(*arguments, **options):
        made.append(Guest(*arguments, **options))
        return made[-1]

    yield make
    for guest in made:
        guest.close()
