"""Runs each cmocka program."""
import pytest

from support import BUILD, ROOT


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/unit/*_test.c")))
def test_unit(run, name):
    result = run([BUILD / "tests" / name], cwd=ROOT)
    assert result.status == 0, result
