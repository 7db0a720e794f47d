"""The Debian package against Debian's policy."""
import pytest

from support.service import built

pytestmark = pytest.mark.unsanitized


def test_lintian_has_no_error_or_warning(run):
    lintian = run(["lintian", "--fail-on", "error,warning", built("hangsnoop_*.deb")])
    assert (lintian.status, lintian.stdout) == (0, ""), lintian
