"""A diff gives the new file, wherever in a long one the edits are."""

import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from rewrite.model.finding import Change
from rewrite.source import diff

LINES = st.sampled_from([b"\n", b"def f():\n", b"    x = 1\n", b"@@ -1 +1 @@\n", b"a\rb\r\n"])
EDITS = st.tuples(st.integers(0, 700), st.integers(0, 3), st.lists(LINES, max_size=3))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(LINES, min_size=1, max_size=5), st.integers(0, 700), st.lists(EDITS, max_size=3))
def test_git_applies_it_at_the_lines_that_it_names(tmp_path_factory, pattern, length, edits):
    before = (pattern * length)[:length]
    after = list(before)
    for start, removed, added in [(length // 2, 0, [b"new\n"]), *edits]:
        after[start : start + removed] = added
    after.insert(len(after) // 2, b"newer\n")
    (path := (folder := tmp_path_factory.mktemp("diff")) / "a.py").write_bytes(b"".join(before))
    patch = diff.unified({str(path): Change(b"".join(before), b"".join(after))}, str(folder))
    done = subprocess.run(["git", "apply", "-v"], cwd=folder, input=patch, capture_output=True)
    assert path.read_bytes() == b"".join(after)
    assert b"offset" not in done.stderr
