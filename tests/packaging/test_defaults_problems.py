"""What the service says of an /etc/default/hangsnoop that cannot do what it seems to."""
import pytest

GOOD = 'HANGSNOOP_OPTIONS="--min-age 1min"\n'


@pytest.mark.parametrize("content, complaint, kept", [
    (GOOD.encode("utf-16"), ":1: the file is ignored, as it has NUL bytes", ""),
    (b"# Ours\n--min-age 1min\n", ":2: this line is ignored", ""),
    (b'HANGSNOOP_OPTIONS="--accept /caf\xe9"\n', ":1: HANGSNOOP_OPTIONS is ignored, as its value is not", ""),
    (GOOD[:-2].encode(), ":1: a quote is not closed", GOOD),
    (b'HANGSNOOP_OPTS="-v"\n', ":1: hangsnoop does not read HANGSNOOP_OPTS", 'HANGSNOOP_OPTS="-v"\n'),
    (GOOD.encode() + b'HANGSNOOP_OPTIONS=""\n', ":1: these options are ignored, as line 2 sets", ""),
    (b'HANGSNOOP_OPTIONS="$HANGSNOOP_OPTIONS -v"\n', ":1: $HANGSNOOP_OPTIONS is not expanded",
     'HANGSNOOP_OPTIONS="$HANGSNOOP_OPTIONS -v"\n'),
    (GOOD.encode() * 3000, " is ignored: File too large", ""),
], ids="utf-16 bare-options latin-1 open-quote wrong-name set-twice variable huge".split())
def test_the_cause_is_named(hangsnoop, tmp_path, content, complaint, kept):
    (tmp_path / "default").write_bytes(content)
    result = hangsnoop("convert-defaults", tmp_path / "default", tmp_path / "converted")
    assert f"{tmp_path}/default{complaint}" in result.stderr and result.stderr.count("\n") == 1
    assert (tmp_path / "converted").read_text() == kept


def test_a_missing_file_is_an_empty_one(hangsnoop, tmp_path):
    result = hangsnoop("convert-defaults", tmp_path / "missing", tmp_path / "converted")
    assert (result.status, result.stderr, (tmp_path / "converted").read_text()) == (0, "", "")
