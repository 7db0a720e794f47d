"""Trees of Debian packages, from the mirror that this machine's apt uses."""
from .cache import call

SUITES = ("bullseye", "bookworm", "trixie")


def mirror():
    found = call("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not found:
        raise RuntimeError("apt knows no Debian mirror: run apt-get update on a Debian machine")
    return found[0]


def bootstrap(suite, root, packages, *options):
    call("mmdebstrap", f"--include={','.join(packages)}", "--aptopt=Acquire::Retries 3", *options,
         suite, root, f"deb {mirror()} {suite} main")
