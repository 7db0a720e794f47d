"""Folders that are dear to make, kept between runs and shared by every checkout."""
import contextlib
import fcntl
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

CACHE = Path(os.environ.get("HANGSNOOP_TEST_CACHE") or Path.home() / ".cache/hangsnoop-tests")


def call(*argv, **options):
    """Runs a build step and returns its stdout. All its output is shown if it fails."""
    done = subprocess.run([str(word) for word in argv], capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{' '.join(done.args)} exited with {done.returncode}:\n"
                           f"{done.stdout[-3000:]}{done.stderr[-6000:]}")
    return done.stdout


@contextlib.contextmanager
def locked(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name, recipe, build):
    """The folder that build(folder) fills. It is built again when anything in recipe changes."""
    key = f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:10]}"
    folder = CACHE / key
    done = folder / ".complete"
    if not done.exists():
        with locked(CACHE / "locks" / key):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                build(folder)
                done.touch()
    return folder
