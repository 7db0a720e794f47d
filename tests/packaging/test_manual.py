"""The manual, the completions and the runbook keep up with the program."""
import re

import pytest

from support import BUILD, ROOT

COMMANDS = ["why", "check", "run", "watch", "audit", "report", "doctor"]
BASH = """source "$0"; COMP_WORDS=(hangsnoop "$@"); COMP_CWORD=$#; _hangsnoop; echo "${COMPREPLY[@]}" """
# zsh completes only on a terminal. Each match is printed as it is offered.
ZSH = r"""
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=($0 \$fpath); autoload compinit; compinit -u -D; compdef hangsnoop.zsh hangsnoop" \
    '; autoload hangsnoop.zsh; comppostfuncs=(finish); finish() { print "<""end>" }' \
    '; compadd() { local -a found; (($@[(I)-[OAD]])) && { builtin compadd "$@"; return }' \
    '; builtin compadd -O found "$@"; print -r "<""match>$found<"; builtin compadd "$@" }'
zpty -w -n shell "hangsnoop $*"$'\t'
zpty -r shell output '*<end>*'
print -r -- $output
"""


def long_options(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text))


@pytest.fixture(params=["bash", "zsh"])
def complete(request, run):
    def offers(*words):
        if request.param == "bash":
            return set(run(["bash", "-c", BASH, BUILD / "share/hangsnoop.bash", *words]).stdout.split())
        output = run(["zsh", "-f", "-c", ZSH, BUILD / "share", *words]).stdout
        return set(" ".join(re.findall("<match>(.*?)<", output)).split())

    return offers


def test_the_manual_has_an_entry_for_each_option(hangsnoop):
    page = (BUILD / "share/hangsnoop.8").read_text().replace("\\-", "-")
    entries = " ".join(re.findall(r"^(\\fB.*)\n\.RS", page, re.M)).replace("\\fB", " ")
    assert long_options(entries) == long_options(hangsnoop("--help").stdout)
    assert set(COMMANDS) <= set(re.findall(r"\w+", entries))


def test_completions_offer_each_option(hangsnoop, complete):
    offered = {command: complete(command, "--") - {"--"} for command in COMMANDS}
    assert set().union(*offered.values()) == long_options(hangsnoop("--help").stdout)
    assert [command for command in COMMANDS if "--journal" in offered[command]] == ["watch"]
    assert [command for command in COMMANDS if "--core" in offered[command]] == ["why", "check"]


def test_completions_offer_commands_and_values(complete):
    assert complete("") == set(COMMANDS)
    assert complete("watch", "--probes", "") == {"all", "auto", "off"}
    assert "sleep" in complete("watch", "--", "slee")
    assert "sleep" in complete("run", "--deadline", "1s", "--", "slee")
    assert any(word.isdigit() for word in complete("why", ""))


def test_the_runbook_has_a_row_for_each_kind_and_gap(hangsnoop, tmp_path):
    (tmp_path / "a.service").write_text("[Service]\nExecStart=/bin/true\n")
    hangsnoop("audit", "--root", tmp_path, "--metrics-file", tmp_path / "metrics")
    names = set(re.findall(r'(?:kind|reason)="(.*?)"', (tmp_path / "metrics").read_text()))
    rows = set(re.findall(r"^\| `([a-z-]+)`", (ROOT / "docs/runbook.md").read_text(), re.M))
    assert "job-cycle" in rows and rows == names
