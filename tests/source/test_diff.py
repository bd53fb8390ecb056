"""A diff shows the edits, also among functions that were pasted."""

from rewrite.model.finding import Change
from rewrite.source.diff import unified


def test_pasted_functions_are_not_paired_with_each_other():
    body = [f"    step_{n}()\n" for n in range(30)]

    def text(first, second):
        return "".join(["def one():\n", *first, "def two():\n", *second]).encode()

    edited = [*body[:15], "    new()\n", *body[15:]]
    change = Change(text(body, edited), text(edited, body))
    lines = unified({"/p/m.py": change}, "/p").splitlines()[2:]
    assert [line for line in lines if line[:1] in b"+-"] == [b"+    new()", b"-    new()"]


def test_a_second_copy_of_a_helper_shows_as_an_addition():
    body, helper = [f"    step_{n}()\n" for n in range(30)], ["    def make(): pass\n"]
    edited = [*body[:15], *helper, *body[15:]]
    before, after = (
        "".join(["def one():\n", *first, "def two():\n", *edited]).encode()
        for first in (body, edited)
    )
    lines = unified({"/p/m.py": Change(before, after)}, "/p").splitlines()[2:]
    assert [line for line in lines if line[:1] in b"+-"] == [b"+    def make(): pass"]
