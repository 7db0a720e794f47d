"""The locator, against what the symbols and objdump say of the same files."""
import json
import random
import re
import struct
import subprocess

import pytest

from support import LIBC_VERSIONS, PROGRAMS, ROOT, tool

SITES = ("init_done", "lock_parent", "unlock_parent", "unlock_child")
VARIABLES = ("flag", "list_lock", "main_arena_lock", "stdio_list_lock")
NAMES = {
    "flag": "__(libc_)?malloc_initialized",
    "list_lock": "list_lock",
    "main_arena_lock": "main_arena",
    "stdio_list_lock": "list_all_lock",
    "fork_depth": "atfork_recursive_cntr",
    "lock_parent": "__malloc_fork_lock_parent|ptmalloc_lock_all",
    "unlock_parent": "__malloc_fork_unlock_parent|ptmalloc_unlock_all",
    "unlock_child": "__malloc_fork_unlock_child|ptmalloc_unlock_all2",
}
MODEL_FLAGS = ["-O2", "-shared", "-fPIC", "-nostdlib", "-fvisibility=hidden", "-Wl,-Bsymbolic"]


def output(*argv):
    return subprocess.run(argv, check=True, text=True, stdout=subprocess.PIPE).stdout


@pytest.fixture
def locate(run):
    def locate_all(*paths):
        result = run([tool("locate_libc"), *paths])
        assert result.status == 0, result
        layouts = [json.loads(line) for line in result.stdout.splitlines()]
        for layout in layouts:
            del layout["microseconds"]
        return layouts if len(paths) > 1 else layouts[0]

    return locate_all


@pytest.fixture
def model(tmp_path):
    def build(*flags, compiler="gcc"):
        output(compiler, *MODEL_FLAGS, *flags, "-o", tmp_path / "model.so", PROGRAMS / "model_libc.c")
        return tmp_path / "model.so"

    return build


def symbol(table, pattern):
    """The address and size; of the last by name, so of ptmalloc_init.part.N rather than its wrapper."""
    matches = re.findall(rf"^(\w+) (\w+) [tdbTDB] (?:{pattern})$", table, re.M)
    return (int(matches[-1][0], 16), int(matches[-1][1], 16)) if matches else (0, 0)


def disassemble(path, start, end):
    """Each instruction's address, bytes and text."""
    text = output("objdump", "-d", "--insn-width=16", f"--start-address={start}", f"--stop-address={end}",
                  path)
    return [(int(address, 16), bytes.fromhex(code), words)
            for address, code, words in re.findall(r"^ *(\w+):\t(.*)\t(.*)$", text, re.M)]


def assert_site_opens(site, start, flag, path):
    """It is the function's entry, or its first branch which tests the flag."""
    if not site["branches_on_flag"]:
        assert site["address"] == start
        return
    *before, branch = (line[2] for line in disassemble(path, start, site["address"] + 6)
                       if line[0] <= site["address"])
    assert re.match(r"j(?!mp)", branch) and re.match(r"test|cmp. +\$0x0,", before[-1]), (before, branch)
    assert any(f"# {flag:x} " in line for line in before[-2:]), before
    assert not any(re.match(r"j|call|ret", line) for line in before), before


def assert_matches_symbols(layout, path, debug):
    assert layout["found"] and not layout["problem"] and layout["family"] == "glibc", layout
    table = output("nm", "-S", debug)
    for field, pattern in NAMES.items():
        if field in SITES:
            assert_site_opens(layout[field], symbol(table, pattern)[0], layout["flag"], path)
        else:
            assert layout[field] == symbol(table, pattern)[0], field
    assert layout["flag_size"] == symbol(table, NAMES["flag"])[1]
    start, size = symbol(table, r"ptmalloc_init(?:\.part\.\d+)?")
    assert (layout["init_start"], layout["init_end"]) == (start, start + size)
    if not layout["flag"]:
        assert layout["init_done"]["address"] == 0
        return
    code = disassemble(path, start, start + size)
    store, = (i for i, line in enumerate(code) if re.match(rf"mov. +\$0x1,.*# {layout['flag']:x} ", line[2]))
    returns = [line for line in code[store:] if line[2].startswith("ret")]
    address, instruction, _ = returns[0] if returns and not layout["three_state"] else code[store + 1]
    assert layout["init_done"]["address"] == address
    assert path.read_bytes().startswith(instruction, layout["init_done"]["offset"])


def assert_refused(layout, words):
    assert not layout["found"] and words in layout["problem"], layout
    assert not any(layout[site]["address"] for site in SITES)


@pytest.mark.parametrize("version", LIBC_VERSIONS)
def test_stripped_build_matches_its_symbols(libc, locate, version):
    build = libc(version, stripped=True)
    assert not re.search(r"\.symtab|build-id", output("readelf", "-SW", build.path))
    layout = locate(build.path)
    assert_matches_symbols(layout, build.path, build.debug)
    assert layout["version"] == version
    assert layout["three_state"] == (version < "2.34")
    assert layout["atfork_handlers"] == (version == "2.12")
    assert layout["unlock_parent"]["branches_on_flag"]
    assert layout["lock_parent"]["branches_on_flag"] == (version != "2.12")


@pytest.mark.parametrize("states", [3, 2, 0])
@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O1"),
    ("gcc", "-Os"),
    ("gcc", "-O3 -march=x86-64-v4"),
    ("gcc", "-fcf-protection -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fstack-protector-all"),
    ("gcc", "-Wl,-Ttext-segment=0x3400000000"),  # as prelink leaves a library
    ("clang", "-fcf-protection -fno-omit-frame-pointer"),
])
def test_other_code_shapes(model, locate, compiler, flags, states):
    path = model(f"-DSTATES={states}", *flags.split(), compiler=compiler)
    layout = locate(path)
    assert_matches_symbols(layout, path, path)
    assert layout["three_state"] == (states == 3)
    assert layout["load_address"] == (0x3400000000 if "text-segment" in flags else 0)


def test_the_code_outranks_the_version(model, locate):
    assert not locate(model("-DSTATES=2", '-DVERSION="2.28"'))["three_state"]
    assert locate(model("-DSTATES=3", '-DVERSION="2.35-x\\033"')).items() >= {
        "three_state": True, "version": "2.35"}.items()


@pytest.mark.parametrize("instruction, length", [("vzeroupper", 3), ("lock incl (%%rsp)", 4)])
def test_site_moves_past_what_the_kernel_cannot_probe(model, locate, instruction, length):
    plain = locate(model())["init_done"]["address"]
    assert locate(model(f'-DAFTER_STORE="{instruction}"'))["init_done"]["address"] == plain + length


@pytest.mark.parametrize("flags, words", [
    (["-DRELEASED=other_word"], "releases the locks that it took"),
    (["-DCHILD_FLAG=other_word"], "the same initialisation flag"),
    (["-DFIRST_STATE=7"], "unknown value"),
    (["-DSTDIO_INSIDE"], "stdio's list lock"),
    (["-DSTATES=0", '-DVERSION="2.30"'], "no initialisation flag"),
    (["-Wl,--no-eh-frame-hdr"], ".eh_frame_hdr"),
])
def test_failed_cross_check_leaves_no_address(model, locate, flags, words):
    layout = locate(model(*flags))
    assert_refused(layout, words)
    assert layout["family"] == "glibc"
    assert not any(layout[field] for field in VARIABLES)


@pytest.mark.parametrize("flags, words", [
    (["-DINITIALISER=static inline"], "inlined"),
    (["-DSHARED_EXIT", '-DAFTER_STORE="1:"'], "runs only after"),
    (['-DAFTER_STORE="movl $1, __malloc_initialized(%%rip)"'], "no single last store"),
    (['-DAFTER_STORE="js .+3; movl $0, %%eax"'], "decoded with certainty"),
    (['-DAFTER_STORE=".byte 0x06"'], "runs only after"),  # no instruction at all
])
def test_unsafe_site_leaves_the_locks(model, locate, flags, words):
    layout = locate(model(*flags))
    assert_refused(layout, words)
    assert layout["three_state"] and all(layout[field] for field in VARIABLES)


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_section_headers_are_not_needed(model, locate, style):
    path = model(f"-Wl,--hash-style={style}")
    expected = locate(path)
    content = bytearray(path.read_bytes())
    struct.pack_into("Q", content, 0x28, 0)
    struct.pack_into("HH", content, 0x3c, 0, 0)
    path.write_bytes(content)
    assert expected["found"] and locate(path) == expected


def test_what_is_not_glibc(model, locate, tmp_path):
    musl = locate("/lib/ld-musl-x86_64.so.1")
    assert_refused(musl, "musl")
    assert musl["family"] == "musl" and not musl["three_state"]
    content = model().read_bytes()
    (tmp_path / "riscv").write_bytes(content[:0x12] + b"\xf3" + content[0x13:])
    (tmp_path / "empty").touch()
    for path, words in [(tool("locate_libc"), "not a shared glibc"), (model("-mx32"), "32-bit"),
                        (tmp_path / "riscv", "another processor"), (tmp_path / "empty", "not an ELF file"),
                        (__file__, "not an ELF file"), (tmp_path, "cannot be read")]:
        layout = locate(path)
        assert_refused(layout, words)
        assert layout["family"] == "other"


def test_truncated_file_is_right_or_refused(libc, locate, tmp_path):
    path = libc("2.31", stripped=True).path
    content, expected = path.read_bytes(), locate(path)
    cuts = [1, 63, 64, 500, *range(4096, len(content), len(content) // 12), len(content) - 1]
    for cut in cuts:
        (tmp_path / str(cut)).write_bytes(content[:cut])
    layouts = locate(*(tmp_path / str(cut) for cut in cuts))
    assert layouts[-1] == expected
    for layout in layouts:
        if layout != expected:
            assert_refused(layout, "cut short")


def test_damaged_file_yields_no_other_lock(locate, tmp_path):
    seed = ROOT / "tests/fuzz/seeds/libc_layout/three_state"
    content, expected, dice = seed.read_bytes(), locate(seed), random.Random(1)
    paths = [tmp_path / str(i) for i in range(1000)]
    for path in paths:
        damaged = bytearray(content)
        damaged[dice.randrange(len(content))] ^= dice.randrange(1, 256)
        path.write_bytes(damaged)
    layouts = locate(*paths)
    assert 100 < sum(layout["found"] for layout in layouts) < 900
    for layout in layouts:
        assert layout["found"] != bool(layout["problem"])
        assert all(layout[field] in (0, expected[field]) for field in VARIABLES), layout
