"""Here the usual fixtures give arm64's guest and libcs. `hangsnoop` is still this machine's build."""
import functools

import pytest

from support import ARM64


@pytest.fixture(scope="session")
def guests(guests):
    return lambda suite, processor=ARM64: guests(suite, processor)


@pytest.fixture
def any_guest(guests, request):
    """Only bookworm, unless the test picks its suites."""
    guest = guests(getattr(request, "param", "bookworm"))
    yield guest
    guest.pause()


@pytest.fixture
def new_guest(new_guest):
    return functools.partial(new_guest, processor=ARM64)


@pytest.fixture(scope="session")
def libc(libc):
    return functools.partial(libc, processor=ARM64)
