"""Code that moves is laid out anew, and means the same."""

import ast

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.codemods.cases import to_owner, transformed

GAPS = st.sampled_from([" ", "\n", "\n      ", "  # why\n" + " " * 30])
BRACKETS = st.sampled_from(["f({})", "[{}]", "({},)", "{{{}}}", "table[{}]", "f(\n  {}\n)"])


def bracketed(items):
    return st.builds(
        lambda frame, gap, parts: frame.format(f",{gap}".join(parts)),
        BRACKETS,
        GAPS,
        st.lists(items, min_size=1, max_size=3),
    )


ARGUMENTS = st.recursive(st.sampled_from(["4", "'a) b'", "UNITS" * 6]), bracketed, max_leaves=6)


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(ARGUMENTS, GAPS, ARGUMENTS)
def test_a_construction_that_moves_keeps_its_meaning_and_its_comments(first, gap, second):
    making = f"Dense({first},{gap}{second})"
    before = "class Net:\n    def __init__(self):\n        pass\n"
    before += f"    def call(self, x):\n        return {making}(x)\n"
    after = transformed(before, to_owner)
    constructor = ast.parse(after).body[0].body[0]
    assert ast.dump(constructor.body[-1].value) == ast.dump(ast.parse(making).body[0].value)
    assert after.count("# why") == before.count("# why")
    moved = after.splitlines()[constructor.body[-1].lineno - 1 : constructor.end_lineno]
    assert all(line.startswith(" " * 8) for line in moved)
