"""Evidence must hold all of the model: a member or an enumerator that its tables lack fails here."""
import re

from support import ROOT

SCHEMA = "".join(path.read_text() for path in [*ROOT.glob("user/evidence/schema*.c"),
                                               *ROOT.glob("user/schema/*.c")])
TABLES = dict(re.findall(r"#define OWNER struct (\w+)\n(.*?)#undef OWNER", SCHEMA, re.S))
SOURCES = "".join(path.read_text() for path in sorted(ROOT.glob("user/**/*.[ch]")))
# Other folders have structs of their own with the same names, such as `struct unit`.
TYPES = "".join(path.read_text() for path in sorted(ROOT.glob("user/model/*.h")))


def body(keyword, name):
    text, = re.findall(rf"^{keyword} {name} {{\n(.*?)^}};", TYPES, re.S | re.M)
    return re.sub(r"/\*.*?\*/", "", re.sub(r".*never saved.*", "", text), flags=re.S)


def members(struct):
    """The type of each member that is to be saved. Those of a wait's union go by their whole path."""
    text = re.sub(r"struct {(.*?)} (\w+);", lambda inner: re.sub(r"(\w+);", rf"{inner[2]}.\1;", inner[1]),
                  body("struct", struct), flags=re.S)
    if struct == "wait":
        futex = re.sub(r"(\w+);", r"futex.\1;", body("struct", "futex_wait"))
        text = re.sub(r"union {|};", "", text.replace("struct futex_wait futex;", futex))
    found = re.findall(r"\s*([^;]*?) ?([\w.]+)(?:\[\w+\])?;", text)
    return {name: kind for kind, name in found
            if kind not in ("struct arena", "struct table") and (struct, name) != ("stack", "frames")}


def test_each_member_has_a_row():
    assert {"snapshot", "process", "thread", "unit"} < TABLES.keys()
    for struct, table in TABLES.items():
        rows = re.findall(r"\b(?!WHEN)[A-Z]+\(([\w.]+)", table)
        assert sorted(rows) == sorted(members(struct)), (
            f"give each member of struct {struct} a row in user/evidence, or comment it as 'never saved'")


def test_each_enumerator_is_saved_by_name():
    enums = [(struct, name, kind.split()[1]) for struct in TABLES
             for name, kind in members(struct).items() if kind.startswith("enum ")]
    assert ("wait", "kind", "wait_kind") in enums
    for struct, name, enum in [*enums, ("fact", "state", "fact_state")]:
        assert struct == "fact" or f"ENUM({name}," in TABLES[struct], f"{struct}.{name} is an enum"
        # One table makes both its enumerators and their names.
        if "(AS_ENUMERATOR)" in body("enum", enum):
            continue
        # The last one counts the others unless the table of names is left to size itself.
        count, names = re.search(rf"{enum}_names\[(\w*)\] = {{(.*?)}};", SOURCES, re.S).groups()
        assert set(re.findall(r"\[(\w+)\] =", names)) == set(re.findall(r"\w+", body("enum", enum))) - {count}
