"""Trees of Debian packages, from the mirror that this machine's apt uses."""
import tempfile
from pathlib import Path

from .cache import call
from .paths import ROOT

SUITES = ("bullseye", "bookworm", "trixie")


def mirror():
    found = call("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not found:
        raise RuntimeError("apt knows no Debian mirror: run apt-get update on a Debian machine")
    return found[0]


def download(suite, packages, folder, arch="amd64"):
    """Puts the packages in the folder, without their dependencies."""
    with tempfile.TemporaryDirectory() as state:
        Path(state, "sources.list").write_text(f"deb {mirror()} {suite} main\n")
        Path(state, "empty").mkdir()
        Path(state, "lists").mkdir()
        apt = ["apt-get", "-oAcquire::Retries=3", "-oAcquire::Languages=none", f"-oDir::Cache={state}",
               f"-oDir::Etc::SourceList={state}/sources.list", f"-oDir::Etc::SourceParts={state}/empty",
               f"-oDir::State::Lists={state}/lists", "-oDir::State::Status=/dev/null",
               f"-oAPT::Architecture={arch}", f"-oAPT::Architectures={arch}"]
        call(*apt, "update")
        call(*apt, "download", *packages, cwd=folder)


def bootstrap(suite, root, packages, *options):
    call("mmdebstrap", f"--include={','.join(packages)}", "--aptopt=Acquire::Retries 3", *options,
         suite, root, f"deb {mirror()} {suite} main")


def unpack(arch, suite, root, packages):
    """Unpacks the packages with their dependencies, and runs none of their scripts."""
    call(ROOT / "scripts/unpack-debian", arch, suite, root, *packages)
