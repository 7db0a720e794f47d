"""How much of a long sweep to run: a sample, or all of it if HANGSNOOP_TEST_FULL is set."""
import os

FULL = bool(os.environ.get("HANGSNOOP_TEST_FULL"))


def size(sample, full):
    return full if FULL else sample
