"""Test beds: private builds of glibc, guests, and commands to watch. See docs/internals/testing.md."""
from .debian import SUITES
from .guest import Guest
from .libc import LIBC_VERSIONS, Libc
from .paths import BUILD, DIST, HANGSNOOP, PROGRAMS, ROOT, tool
from .process import PATIENCE, wait_until
from .processors import ARM64, X86_64

__all__ = ["ARM64", "BUILD", "DIST", "Guest", "HANGSNOOP", "LIBC_VERSIONS", "Libc", "PATIENCE", "PROGRAMS",
           "ROOT", "SUITES", "X86_64", "tool", "wait_until"]
