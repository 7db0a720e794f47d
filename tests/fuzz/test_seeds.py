"""Runs each fuzzer once on each of its seeds."""
import pytest

from support import ROOT

pytestmark = pytest.mark.unsanitized


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/fuzz/*.c")))
def test_seeds(run, tmp_path, name):
    seeds = sorted(ROOT.glob(f"tests/fuzz/seeds/{name}/*"))
    assert seeds, f"tests/fuzz/seeds/{name} is empty"
    result = run([ROOT / "build/fuzz" / name, *seeds], cwd=tmp_path)
    assert result.status == 0, result
    assert result.stderr.count("Executed ") == len(seeds)
