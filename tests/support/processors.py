"""What differs between the processors that guests and test programs are made for."""
from dataclasses import dataclass
from pathlib import Path

from .paths import ROOT


@dataclass(frozen=True, repr=False)
class Processor:
    name: str           # as make's ARCH
    machine: str        # as `uname -m`
    debian: str
    conda: str
    loader: str
    output: Path        # where make puts dist/ and the packages
    suffix: str         # of its entries in the cache
    tools: str          # the prefix of gcc and binutils
    hardware: tuple
    console: str

    @property
    def triplet(self):
        return f"{self.machine}-linux-gnu"

    def __repr__(self):
        return self.name


X86_64 = Processor("x86_64", "x86_64", "amd64", "linux-64", "ld-linux-x86-64.so.2", ROOT / "build",
                   suffix="", tools="", hardware=("-cpu", "qemu64"), console="ttyS0")
# It signs return addresses, with a hash that is much quicker to emulate than the architecture's own.
ARM64 = Processor("arm64", "aarch64", "arm64", "linux-aarch64", "ld-linux-aarch64.so.1", ROOT / "build/arm64",
                  suffix="-arm64", tools="aarch64-linux-gnu-", console="ttyAMA0",
                  hardware=("-M", "virt", "-cpu", "max,pauth-impdef=on,sve=off,sme=off"))
