"""Where things are. HANGSNOOP_BUILD picks the build under test, such as build/sanitize."""
import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("HANGSNOOP_BUILD", "build")
HANGSNOOP = BUILD / "hangsnoop"
DIST = ROOT / "build/dist"
PROGRAMS = ROOT / "tests/programs"


def tool(name):
    """The driver built from tests/tools/NAME.c."""
    return BUILD / "tests/tools" / name
