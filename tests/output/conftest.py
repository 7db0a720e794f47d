"""Fixtures for the tests of user/output, which trace nothing."""
import pytest

from support import servers
from support.made_up import Reporter


@pytest.fixture
def reporter(start):
    """reporter(command, format, **settings) is a Reporter that waits for verdicts."""
    made = []

    def make(*arguments, **settings):
        made.append(Reporter(start, *arguments, **settings))
        return made[-1]

    yield make
    for one in made:
        one.close()


@pytest.fixture
def check(reporter):
    """check(*findings, **settings) is a finished one-shot run."""
    def run(*findings, gaps=(), host="db7", **settings):
        once = reporter("check", **settings)
        once.verdict(*findings, gaps=gaps, host=host)
        return once.finish()

    return run


@pytest.fixture(scope="session")
def prometheus_bin():
    return servers.prometheus_bin()
