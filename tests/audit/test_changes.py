from jspace.audit.changes import _Differ


def diff(old, new):
    return list(_Differ().diff({"a.py": old}, {"a.py": new}))


def test_a_comment_that_becomes_code_shows():
    assert "+x = 1" in diff(b"# note\x0cx = 1\n", b"# note\nx = 1\n")


def test_a_change_too_long_to_align_still_shows_its_lines():
    body = b"".join(b"line %d\n" % n for n in range(5_000))
    assert diff(body, b"top\n" + body + b"bottom\n")[2:] == ["+top", "+bottom"]
