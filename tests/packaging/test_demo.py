"""The README's first command."""
import pytest

from support import ROOT


@pytest.mark.unsanitized
def test_the_demo_explains_a_real_deadlock(run):
    result = run([ROOT / "scripts/demo"], cwd="/")
    assert result.status == 0 and "inherited-lock" in result.stdout and "(proven)" in result.stdout, result
    assert "which is stopped" in result.stdout, result
