"""Private builds of glibc, to compile against and to put probes on."""
import os
import re
import shutil
from pathlib import Path

from . import debian
from .cache import CACHE, cached, call, locked
from .paths import PROGRAMS, ROOT
from .processors import X86_64

# Red Hat family builds, with symbols. Today's libgcc and jemalloc need more than 2.12.
CONDA_LIBCS = {"2.12": "libgcc-ng=12", "2.17": "jemalloc", "2.28": "jemalloc", "2.34": "jemalloc",
               "2.39": "jemalloc"}
DEBIAN_LIBCS = {"2.31": "bullseye", "2.36": "bookworm", "2.41": "trixie"}
LIBC_VERSIONS = sorted([*CONDA_LIBCS, *DEBIAN_LIBCS])
DEBIAN_PACKAGES = ["libc6-dev", "libc6-dbg", "libjemalloc2", "libgomp1"]
GLIBC_FILES = ["libc.so.6", "libpthread.so.0", "libm.so.6", "libdl.so.2", "librt.so.1", "libutil.so.1"]
OTHER_FILES = ["libgcc_s.so.1", "libgomp.so.1", "libstdc++.so.6", "libjemalloc.so.2"]


def conda_client():
    return next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)


def conda_create(prefix, *arguments):
    with locked(CACHE / "locks/conda"):
        call(conda_client(), "create", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge",
             *arguments)


def fetch_conda(version, processor):
    specs = [f"sysroot_{processor.conda}={version}"]
    specs += [CONDA_LIBCS[version]] if processor == X86_64 else ["libgcc", "--platform", processor.conda]

    def build(folder):
        conda_create(folder / "env", *specs)
        (folder / "root").symlink_to(f"env/{processor.machine}-conda-linux-gnu/sysroot")

    return cached(f"libc-{version}{processor.suffix}", specs, build)


def fetch_debian(version, processor):
    def build(folder):
        root = folder / "root"
        debian.bootstrap(DEBIAN_LIBCS[version], root, DEBIAN_PACKAGES, "--variant=extract",
                         f"--architectures={processor.debian}")
        for name in ("lib", "lib64"):
            if not os.path.lexists(root / name):
                (root / name).symlink_to(f"usr/{name}")
        # An absolute link would lead the linker to this machine's own libc.
        for link in call("find", root, "-lname", "/*").splitlines():
            target = f"{root}{os.readlink(link)}"
            os.unlink(link)
            os.symlink(target, link)

    return cached(f"libc-{version}{processor.suffix}", DEBIAN_PACKAGES, build)


def fetch(version, processor=X86_64):
    return (fetch_conda if version in CONDA_LIBCS else fetch_debian)(version, processor)


class Libc:
    """A copy in a folder of its own, so that a probe on it touches nobody else.

    path is libc.so.6 itself: as shipped, or with no symbols and no build id. debug has its symbols.
    """

    def __init__(self, version, folder, stripped=False, processor=X86_64):
        source = fetch(version, processor)
        self.processor = processor
        self.version, self.stripped, self.folder = version, stripped, Path(folder)
        self.sysroot = (source / "root").resolve()
        lib = f"lib/{processor.triplet}" if version in DEBIAN_LIBCS else "lib64"
        places = (lib, f"usr/{lib}")
        self._places = [self.sysroot / place for place in places] + [source / "env/lib"]
        self._programs = {}
        for name in [processor.loader, *GLIBC_FILES, *OTHER_FILES]:
            self._copy(name)
        self.path = (self.folder / "libc.so.6").resolve()
        self.loader = self.folder / processor.loader
        self.debug = self.debug_file("libc.so.6")

    def _original(self, name):
        return next(((place / name).resolve() for place in self._places if (place / name).exists()), None)

    def _copy(self, name):
        original = self._original(name)
        if not original:
            return
        copy = self.folder / original.name
        shutil.copy(original, copy)
        if self.stripped and name not in OTHER_FILES:
            call(f"{self.processor.tools}strip", "--strip-all", "-R", ".note.gnu.build-id",
                 "-R", ".gnu_debuglink", "-R", ".gnu_debugdata", copy)
        if original.name != name:
            (self.folder / name).symlink_to(original.name)

    def debug_file(self, name):
        """The file with the symbols of one of glibc's libraries, such as libpthread.so.0."""
        original = self._original(name)
        if self.version in CONDA_LIBCS:
            return original
        build_id = re.search(r"Build ID: (\w+)", call("readelf", "-n", original))[1]
        return self.sysroot / f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"

    def compile(self, name, *flags, jemalloc=False):
        """Builds tests/programs/NAME.c, or the C file at a Path, to run on this copy. Returns its path."""
        source = name if isinstance(name, Path) else PROGRAMS / f"{name}.c"
        key = (source, flags, jemalloc)
        if key not in self._programs:
            program = self.folder / f"bin{len(self._programs)}" / source.stem
            program.parent.mkdir(exist_ok=True)
            libraries = ["-Wl,--no-as-needed", "-l:libjemalloc.so.2"] if jemalloc else []
            call(f"{self.processor.tools}gcc", *self._compiler_flags(), "-o", program, source, *flags,
                 *libraries, "-Wl,--as-needed", "-ldl", "-lrt", "-lm")
            self._programs[key] = program
        return self._programs[key]

    def _compiler_flags(self):
        includes = [call(f"{self.processor.tools}gcc", "-print-file-name=include").strip(),
                    self.sysroot / "usr/include" / self.processor.triplet, self.sysroot / "usr/include"]
        # Newer distributions for arm64 sign return addresses. Old libcs lack what out-of-line atomics call.
        own = [] if self.processor == X86_64 else ["-mbranch-protection=pac-ret", "-mno-outline-atomics"]
        return ["-O1", "-g", "-pthread", "-rdynamic", *own, f"-I{ROOT}/tests/programs", "-nostdinc",
                *(f"-isystem{folder}" for folder in includes), f"--sysroot={self.sysroot}",
                *(f"{option}{place}" for place in self._places for option in ("-B", "-L")),
                f"-Wl,-z,now,--dynamic-linker={self.loader},--disable-new-dtags,-rpath,{self.folder}"]

    def __repr__(self):
        return f"glibc {self.version}{self.processor.suffix}{' stripped' if self.stripped else ''}"
