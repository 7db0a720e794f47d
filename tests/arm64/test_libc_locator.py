"""The locator on arm64 files, against what their symbols and objdump say. It needs no guest."""
import random
import re
import subprocess

import pytest

from support import ARM64, LIBC_VERSIONS, PROGRAMS
from test_libc_layout import MODEL_FLAGS, NAMES, SITES, VARIABLES, assert_refused, output, symbol
from test_libc_layout import locate  # noqa: F401

COMPILERS = {"gcc": [f"{ARM64.tools}gcc"], "clang": ["clang", f"--target={ARM64.triplet}"]}


def disassemble(path, start, end):
    text = output(f"{ARM64.tools}objdump", "-d", f"--start-address={start}", f"--stop-address={end}", path)
    return {int(address, 16): words for address, words in re.findall(r"^ *(\w+):\t.*?\t(.*)$", text, re.M)}


def assert_site_opens(site, start, path):
    """It is the function's entry, or its first branch, which follows a comparison with 0."""
    *before, probed = disassemble(path, start, site["address"] + 4).values()
    assert bool(before) == site["branches_on_flag"]
    if before:
        assert probed.startswith("b.") and re.match(r"cmp\tw\d+, (wzr|#0x0)", before[-1]), (before, probed)
        assert not any(re.match(r"b\b|bl|[ct]bn?z|ret", line) for line in before), before


def assert_matches_symbols(layout, path, debug):
    assert layout["found"] and not layout["problem"], layout
    table = output("nm", "-S", debug)
    for field, pattern in NAMES.items():
        if field in SITES:
            assert_site_opens(layout[field], symbol(table, pattern)[0], path)
        else:
            assert layout[field] == symbol(table, pattern)[0], field
    assert layout["flag_size"] == symbol(table, NAMES["flag"])[1]
    start, size = symbol(table, r"ptmalloc_init(?:\.part\.\d+)?")
    assert (layout["init_start"], layout["init_end"]) == (start, start + size)
    if layout["flag"]:
        code, site = disassemble(path, start, start + size), layout["init_done"]["address"]
        assert code[site] == "ret" and not layout["three_state"] or re.match(r"strb?\tw\d", code[site - 4])


@pytest.fixture
def model(tmp_path):
    def build(*flags, compiler="gcc"):
        subprocess.run([*COMPILERS[compiler], *MODEL_FLAGS, *flags, "-o", tmp_path / "model.so",
                        PROGRAMS / "model_libc.c", "-lgcc"], check=True)
        return tmp_path / "model.so"

    return build


@pytest.mark.parametrize("version", [
    pytest.param(version, marks=[pytest.mark.thorough] * (version not in ("2.17", "2.36")))
    for version in LIBC_VERSIONS if version != "2.12"])
def test_stripped_build_matches_its_symbols(libc, locate, version):  # noqa: F811
    build = libc(version, stripped=True)
    layout = locate(build.path)
    assert_matches_symbols(layout, build.path, build.debug)
    assert layout["version"] == version and layout["three_state"] == (version < "2.34")
    assert all(layout[site]["branches_on_flag"] == layout["three_state"] for site in SITES[1:])


@pytest.mark.parametrize("states", [3, 2, 0])
@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O1 -mno-outline-atomics"), ("gcc", "-Os"), ("gcc", "-O3 -march=armv8.1-a"),
    ("gcc", "-mbranch-protection=standard -fstack-protector-all"),
    ("gcc", "-march=armv8.3-a -mbranch-protection=pac-ret+b-key"), ("gcc", "-mcmodel=tiny"),
    ("clang", "-mbranch-protection=standard"), ("clang", "-mno-outline-atomics")])
def test_other_code_shapes(model, locate, compiler, flags, states):  # noqa: F811
    path = model(f"-DSTATES={states}", *flags.split(), compiler=compiler)
    assert_matches_symbols(locate(path), path, path)


@pytest.mark.parametrize("flags, words", [
    (["-DRELEASED=other_word"], "releases the locks that it took"),
    (["-DCHILD_FLAG=other_word"], "the same initialisation flag"), (["-DSTDIO_INSIDE"], "stdio's list lock")])
def test_failed_cross_check_leaves_no_address(model, locate, flags, words):  # noqa: F811
    layout = locate(model(*flags))
    assert_refused(layout, words)
    assert not any(layout[field] for field in VARIABLES)


@pytest.mark.parametrize("instructions, count",
                         [("autiasp", 1), (r"ldxr w9, [sp]; nop; stxr w10, w9, [sp]", 3)])
def test_site_moves_past_what_the_kernel_cannot_probe(model, locate, instructions, count):  # noqa: F811
    plain = locate(model())["init_done"]["address"]
    assert locate(model(f'-DAFTER_STORE="{instructions}"'))["init_done"]["address"] == plain + 4 * count


def test_damaged_code_yields_no_other_lock(model, locate, tmp_path):  # noqa: F811
    whole = model("-s", "-Wl,-z,max-page-size=4096,-z,norelro")
    content, expected, dice = whole.read_bytes(), locate(whole), random.Random(1)
    paths = [tmp_path / str(i) for i in range(1000)]
    for path in paths:
        damaged = bytearray(content)
        damaged[dice.randrange(4096)] ^= dice.randrange(1, 256)
        path.write_bytes(damaged)
    layouts = locate(*paths)
    assert 100 < sum(layout["found"] for layout in layouts) < 950
    for layout in layouts:
        assert all(layout[field] in (0, expected[field]) for field in VARIABLES), layout
