"""The README's examples fit a terminal, and are what hangsnoop prints."""
import re

from support import ROOT

README = (ROOT / "README.md").read_text()


def test_its_examples_fit_80_columns():
    assert [line for line in re.findall(r"^    (.*)", README, re.M) if len(line) > 80] == []


def test_its_output_is_real(hangsnoop):
    printed = " ".join(word for sample in sorted(ROOT.glob("tests/evidence/*.json"))
                       for word in hangsnoop("report", sample).stdout.split())
    examples = re.findall(r"^    (?:[A-Z ]+ \(proven\)|pid \d+ ).*?\n\n(?=\S)", README, re.M | re.S)
    lines = [" ".join(line.split()) for example in examples for line in example.splitlines()]
    assert len(examples) == 3 and [line for line in lines if line not in printed] == []
