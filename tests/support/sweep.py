"""How much of a long sweep to run: a sample, or with --thorough all of it."""

# conftest.py sets it before any test's file is read.
is_thorough = False


def size(sample, whole):
    return whole if is_thorough else sample
