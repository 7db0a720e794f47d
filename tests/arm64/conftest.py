"""Here the usual fixtures give arm64's guest and libcs."""
import functools

import pytest

from support import ARM64


@pytest.fixture
def guest(guests):
    lent = guests("bookworm", ARM64)
    yield lent
    lent.pause()


@pytest.fixture
def any_guest(guest):
    return guest


@pytest.fixture
def new_guest(new_guest):
    return functools.partial(new_guest, processor=ARM64)


@pytest.fixture(scope="session")
def libc(libc):
    return functools.partial(libc, processor=ARM64)
