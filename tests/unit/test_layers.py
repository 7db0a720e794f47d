"""Includes between the folders of user/ go one way only. docs/architecture.md says what each is for."""
import re

import pytest

from support import ROOT

USER = ROOT / "user"
# What each folder may include besides itself, base/ and model/. It may name only folders that come before it.
LAYERS = {
    "base": "",
    "model": "",
    "schema": "",
    "arch": "",
    "elf": "arch",
    "target": "arch elf",
    "unwind": "arch elf target",
    "runtime": "elf target",
    "systemd": "elf",
    "probe": "arch target runtime systemd",
    "collect": "arch target unwind runtime systemd probe",
    "analyze": "runtime",
    "evidence": "schema arch analyze",
    "audit": "elf target runtime systemd collect analyze",
    "output": "schema",
    "engine": "target unwind systemd probe collect analyze evidence output",
    "cli": "elf target systemd analyze evidence audit output engine",
}
# These give the same answers on any machine, so they read nothing and know no processor.
PURE = ("model", "analyze")
IMPURE_HEADERS = re.compile(r"base/(file|log|clock)\.h|runtime/(?!runtime\.h|glibc/frames\.h)|sys/syscall\.h")
PROCESSOR_SPECIFIC = re.compile(r"arch/\w+/|capstone/|sys/user\.h")


def includes(folder):
    return [(path.relative_to(USER), header) for path in sorted((USER / folder).rglob("*.[ch]"))
            for header in re.findall(r'^#include ["<](.*)[">]', path.read_text(), re.M)]


def test_the_layers_cover_the_tree_and_form_no_loop():
    assert {path.parts[len(USER.parts)] for path in USER.rglob("*.[ch]")} == LAYERS.keys()
    for depth, allowed in enumerate(LAYERS.values()):
        assert set(allowed.split()) <= set(list(LAYERS)[:depth])


@pytest.mark.parametrize("folder", LAYERS)
def test_a_folder_includes_only_what_it_may(folder):
    allowed = {folder, "base", *LAYERS[folder].split(), *([] if folder == "base" else ["model"])}
    assert [f"{path} includes {header}" for path, header in includes(folder)
            if ".." in header or ((USER / header).is_file() and header.split("/")[0] not in allowed)
            or (folder in PURE and IMPURE_HEADERS.match(header))
            or (folder != "arch" and PROCESSOR_SPECIFIC.match(header))] == []
