"""What the analysis claims to know of a value is what Python computes.

A stale or wrong value makes two names look equal, and so gives a false alarm. Left out is what the
analysis assumes: the passes of a loop and the order of a list of unknown length, and that an
iterator is a list.
"""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewrite.analysis.entry_points import FileAnalysis
from rewrite.analysis.imports import ModuleCache
from rewrite.model.trace import is_exact
from rewrite.source.workspace import Workspace

# `hidden` and `yes` are known to Python, and not to the analysis.
PRELUDE = """
import argparse, collections, copy, dataclasses, functools, itertools, operator
hidden, yes = lambda value: operator.itemgetter(0)([value]), operator.truth(1)

class Plain:
    kind, count = "plain", 0
    def __init__(self, name="o", **more):
        self.name, self.parts = name, ["p"]
        self.__dict__.update(more)
    def bump(self):
        Plain.count += 1
        return "b%d" % Plain.count
    @property
    def label(self):
        return self.name + "!"
    @label.setter
    def label(self, value):
        self.name = value

class Marked(Plain):
    @Plain.label.setter
    def label(self, value):
        self.name = value + "_marked"
    def keep(self):
        object.__setattr__(self, "extra", "kept")

class Store:
    def __init__(self):
        self.held = {"a": "stored"}
    def __getitem__(self, key):
        return self.held[key]
    def __setitem__(self, key, value):
        self.held[key] = value
    def __delitem__(self, key):
        del self.held[key]
    def __eq__(self, other):
        return True

class Forwarding:
    def __init__(self):
        self.held = {"name": "forwarded"}
    def __getattr__(self, key):
        return self.held[key]

class Dotted(dict):
    def __getattr__(self, key):
        return self[key]

class Aliased(dict):
    def __init__(self, **given):
        super().__init__(**given)
        self.__dict__ = self

def single(made):
    instances = {}
    def instance(*given):
        if made not in instances:
            instances[made] = made(*given)
        return instances[made]
    return instance

@single
class Only:
    def __init__(self, name):
        self.name = name

@dataclasses.dataclass
class Fields:
    name: str = "field"
    def __post_init__(self):
        self.name += "_done"

def numbered(seen=[]):
    seen.append(0)
    return "n%d" % len(seen)

def steps():
    yield "first"
    l.append("stepped")
    yield "second"

s, n, b, l, d = "s", 1, True, ["l0", "l1", "l2"], {"a": "da", "b": "db"}
other, nested, seen = ["x"], {"inner": {"a": "deep"}, "list": ["deep"]}, {"s"}
o, store, forwarding = Plain(), Store(), Forwarding()
dotted, aliased = Dotted(a="dot"), Aliased(a="al")
options = argparse.Namespace(name="option")
"""
STATEMENTS = """
s = s + "_" + str(n)
s = "%s_%02d" % (s, n)
s = "{}_{k}".format(s, k=n)
s = f"{s}_{n:02d}"
s = "%r" % s
s = "_".join(l)
s = s.upper()[::-1]
s = hidden(s)
s = l[-1]
s = d["a"]
s = d.get("c", "none")
s = o.bump()
s = numbered()
s = o.label
s = getattr(o, "extra", "default")
s = getattr(forwarding, "name", "default")
s = Only(s).name; s = Only("later").name
s = Fields(s).name
s = s if yes else "no"
s = "" or s
s = hidden("") or s
s = hidden(s) and "both"
s, other[0] = other[0], s
s, *other = l
n += 1
n = len(l)
n = len(d)
n = len(seen)
n = -n // 2 % 5
n = hidden(n)
n = sum([n, 1], 2)
n = max(n, 2)
b = l == other
b = l is other
b = d == {}
b = {} is dict()
b = d != dict(d)
b = store == o
b = range(2) == range(2)
b = o.bump == o.bump
b = n is True
b = (s, n) == ("s", 1)
b = s in l
b = s in seen
b = "c" in d
b = "c" not in dotted
b = "s1" in "s" + hidden("1")
b = hasattr(o, "extra")
b = bool(l) and not d
b = isinstance(l[:1], list)
b = 0 < n < 3
l.append(s)
l.insert(n, s)
l.extend(other)
l.extend(hidden(["h", "i", "j"])); l.append("end")
l += [s]
l = l * 2
l = l + other
l = hidden(["h", "i", "j"]) + l
l = l[1:] + l[:1]
l = l[::-1]
l = l[-2:]
l = [item + "_" for item in l]
l = [item for item in l if item != "l0"]
l = sorted(l)
l = sorted(l, reverse=True)
l = sorted(l, key=lambda item: item[::-1])
l = list(reversed(l))
l = list(map(str.upper, l))
l = list(d)
l = list(d.values())
l = ["e"] * hidden(3) + l
l = other
l = copy.copy(l)
l = [first + second for first, second in zip(l, l[1:] + other)]
l = ["%d%s" % pair for pair in enumerate(l, 1)]
l = list(steps())
l.pop(0); l.append("popped")
l.reverse()
l.sort(reverse=True)
l.remove(l[0]); l.append("removed")
l[0] = s
l[hidden(0)] = "somewhere"
l[:1] = ["sliced", "in"]
del l[0]; l.append("deleted")
if not yes: l.insert(0, "never")
if not yes: l.append("never")
if yes: l = ["other"] + l
if yes: l.pop(0)
other = l
d["a"] = s
d[s] = "keyed"
d.update(a=s, c="new")
d.update({"a": "updated"})
d.update(hidden({"a": "hidden"}))
d.setdefault("c", s)
d.pop("b", None)
d.popitem(); d["a"] = s
d.clear(); d["a"] = "cleared"
d |= {"a": "merged"}
d = {**d, "a": "spread"}
d = {**d, **hidden({"a": "hidden"})}
d = dict(d, a="keyword")
d = {key: value + "_" for key, value in d.items()}
d = nested["inner"]
del d["a"]; d.setdefault("a", "again")
if yes: d["c"] = "maybe"
twin = copy.deepcopy(nested); twin["inner"]["a"] = "copied"; twin["list"][0] = "copied"
twin = copy.deepcopy([[[[0] * 500] * 500] * 100, l, l]); twin[1][0] = "twice"; s = twin[2][0]
twin = copy.copy(nested); twin["inner"]["a"] = "shallow"
twin = copy.copy(o); twin.parts[0] = "shallow"; twin.name = "twin"
twin = copy.deepcopy(o); twin.parts[0] = "deep"
twin = d; twin |= {"a": "through"}
seen.add(s)
seen.update(l)
seen.discard(s)
seen = {s, "s"}
twin = seen; twin |= {"l0"}
o.name = s
o.label = s
o.extra = "extra"
o.extra = "gone"; del o.extra
o.extra = "gone"; delattr(o, "extra")
o = Plain(s, extra="given")
o = Plain(kind="given")
o = Marked(); o.keep()
o.__dict__["name"] = "through"
o.__dict__.update(name="through")
vars(o)["name"] = "vars"
setattr(o, "name", "set")
o.__dict__.update(hidden({"name": "hidden", "extra": "hidden"}))
o.__dict__ = dict(vars(o), name="replaced")
Plain.kind = s
store["a"] = s
dotted["a"] = s
dotted.update(a=s)
aliased.a = s
aliased["a"] = s + "_item"
options.name = s
vars(options).update(name=s)
options.__dict__["name"] = s
for item in "ab": s += item
for n in range(3): s += str(n)
for n in range(20): pass
while n < 4: n += 1
""".strip().split("\n")
STATEMENTS += ["for item in l:\n    if item == 'l9':\n        break\nelse:\n    s = 'not found'"]
# A lookup that may fail is taken to succeed, so these hold only where all is known.
LOOKUPS = [
    "try:\n    s = d['missing']\nexcept KeyError:\n    s = 'caught'\nelse:\n    s = 'found'",
    "try:\n    o.missing\n    s = 'found'\nexcept AttributeError:\n    s = 'caught'",
    "try:\n    raise KeyError\nexcept ValueError:\n    n = 7\nexcept KeyError:\n    n = 8",
]
WATCHED = """
s n b l[0] l[1] l[-1] len(l) other[0] len(other) d["a"] d.get("c") len(d) len(seen)
nested["inner"]["a"] nested["list"][0] o.name o.kind o.parts[0] len(o.parts)
getattr(o,"extra",0) store["a"] forwarding.name dotted.a dotted["a"] aliased.a aliased["a"]
options.name
""".split()


def known(folder, source):
    """By expression, the text that the analysis takes it for, where it is sure."""
    asks = (f"tf.get_variable('{n}=' + str({watched}), [1])\n" for n, watched in enumerate(WATCHED))
    path = folder / "main.py"
    path.write_text(f"{source}\nimport tensorflow as tf\n{''.join(asks)}")
    run = FileAnalysis(ModuleCache(Workspace(str(folder))), str(path)).run_script({})
    assert not run.record.cut_short
    names = (access.name.partition("=") for access in run.record.accesses)
    return {WATCHED[int(number)]: text for number, _, text in names if is_exact(text)}


def mistakes(folder, statements):
    source, names = "\n".join([PRELUDE, *statements]), {"__name__": "__main__"}
    try:
        exec(compile(source, "main.py", "exec", dont_inherit=True), names)
    except (LookupError, ValueError, StopIteration):
        return {}
    found, claimed = {}, known(folder, source)
    for items in ("l", "other"):
        if f"len({items})" not in claimed:
            claimed = {
                key: text for key, text in claimed.items() if not key.startswith(f"{items}[")
            }
    for watched, text in claimed.items():
        with contextlib.suppress(LookupError):
            if text != (real := str(eval(watched, names))):
                found[watched] = text, real
    return found


def test_the_plain_values_are_known(tmp_path):
    assert {"s": "s", "l[1]": "l1", 'store["a"]': "stored"}.items() <= known(
        tmp_path, PRELUDE
    ).items()


@pytest.mark.parametrize("statement", [*STATEMENTS, *LOOKUPS])
def test_after_one_statement(statement, tmp_path):
    assert mistakes(tmp_path, [statement]) == {}


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(STATEMENTS), min_size=2, max_size=6))
def test_after_several(tmp_path_factory, statements):
    assert mistakes(tmp_path_factory.mktemp("several"), statements) == {}
