"""Right and wrong repairs of a fixture, and what the verifier makes of each."""

import ast
import re
import tempfile
from collections import Counter
from dataclasses import replace
from itertools import islice

from rewrite import api
from rewrite.engine.attempts import verification
from rewrite.engine.candidates import fixes
from rewrite.engine.compare import Built, compared
from rewrite.engine.diagnose import diagnose
from rewrite.model.duplicate import Duplicate
from rewrite.model.fault import Intent
from rewrite.model.trace import Origin
from rewrite.runner.stand_ins import Facts
from rewrite.source.file import UnreadableError
from rewrite.source.workspace import Workspace
from rewrite.verify.verifier import stands_alone, verify
from rewrite.verify.versions import Version
from tests.support import contents, departure


class Subject:
    """`diagnostic` is None unless the fixture has one decided fault, which one repair ends."""

    def __init__(self, fixture, builders, workspace=None):
        self.fixture, self.builder = fixture, builders.for_fixture(fixture)
        self.workspace, self.command, self.baseline = builders.baseline(fixture, workspace)
        found = diagnose(self.baseline.trace, self.workspace)
        is_single = len(found) == 1 and found[0].decision.intent == fixture.intent
        self.diagnostic = found[0] if is_single else None

    def fixes(self, diagnostic):
        return fixes(self.workspace, diagnostic, [])

    def accepts(self, repaired, renames_first):
        met = [(self.diagnostic, renames_first)]
        trial = verification(self.builder, self.command, self.workspace, self.baseline, met)
        verdict, after, *_ = verify(trial, repaired)
        after.close()
        self.last = (verdict, after)
        return verdict.status == "verified" and stands_alone(after)

    def reference_repair(self):
        """The fixture's own `fixed/`, which was written without sight of the verifier."""
        edits = []
        for name, data in contents(self.fixture.folder / "fixed").items():
            if name.endswith((".py", ".ipynb")):
                file = self.workspace.file(str(self.fixture.src / name))
                edits.append((file.path, 0, len(file.text), type(file)(file.path, data).text))
        return self.workspace.edited(edits)

    def is_really_wrong(self, repaired):
        with tempfile.TemporaryDirectory() as scratch:
            project = self.fixture.copy(scratch)
            for path, file in repaired.overlay.items():
                (project / path.removeprefix(f"{self.fixture.src}/")).write_bytes(file.data)
            return departure(self.fixture, project) is not None

    def mutants(self, fix, good, trace):
        """Each wrong repair, by kind. `good` is the plan applied, and `trace` its build."""
        yield from self._other_intent()
        yield from self._blanket_reuse()
        if not self.baseline.made_up.passed:  # a plain run has to judge these
            yield from self._halves(fix)
        for kind, edits in (
            ("dropped layer", dropped_layers(good, trace)),
            ("swapped inputs", swapped_inputs(good, trace)),
            ("lost lr_mult", lost_multipliers(good, trace)),
            ("renamed bystander", renamed_bystanders(good, trace, self.diagnostic)),
            ("changed activation", changed_activations(good, trace)),
        ):
            yield from (
                (kind, mutant) for edit in islice(edits, 2) if (mutant := applied(good, edit))
            )

    def _other_intent(self):
        other = Intent.SEPARATE if self.fixture.intent == "share" else Intent.SHARE
        for intent in (
            {other, Intent.SEPARATE} - {self.fixture.intent}
            if isinstance(self.diagnostic.violation, Duplicate)
            else ()
        ):
            told = self.diagnostic.told(intent, "")
            told = replace(told, decision=replace(told.decision, options=(intent,)))
            for fix in islice(self.fixes(told), 1):
                if mutant := applied(self.workspace, fix.edits):
                    yield "opposite intent", mutant

    def _blanket_reuse(self):
        file = self.workspace.file(self.command.target)
        if self.fixture.env != "mx" and self.fixture.intent != "share" and not file.is_notebook:
            start = next(
                s
                for s in file.tree.body
                if not isinstance(s, ast.Import | ast.ImportFrom | ast.Expr)
            )
            offset = file.starts[
                min([start, *getattr(start, "decorator_list", [])], key=lambda n: n.lineno).lineno
                - 1
            ]
            line = (
                "import tensorflow.compat.v1 as v\nv.get_variable_scope()._reuse = v.AUTO_REUSE\n"
            )
            yield "blanket AUTO_REUSE", self.workspace.edited([(file.path, offset, offset, line)])

    def _halves(self, fix):
        """Half of the edits may happen to be enough, so a plain run says which are wrong."""
        middle = len(fix.edits) // 2
        for half in (fix.edits[:middle], fix.edits[middle:]) if middle else ():
            mutant = applied(self.workspace, half)
            if mutant and self.is_really_wrong(mutant):
                yield "half a repair", mutant


def applied(workspace, edits):
    try:
        return workspace.edited(edits)
    except UnreadableError:
        return None


def calls_of(workspace, trace, *kinds):
    ends = (node.path[-1] for node in trace.nodes if node.kind in kinds and node.path)
    for site in dict.fromkeys(step.site for step in ends if step.kind == "call"):
        yield workspace.syntax(site.file), workspace.node(site)


def edit(syntax, node, text):
    return (syntax.file.path, *syntax.extent(node), text)


def dropped_layers(workspace, trace):
    for syntax, call in calls_of(workspace, trace, "layer"):
        if call.args:
            yield [edit(syntax, call, f"({syntax.text(call.args[0])})")]


def swapped_inputs(workspace, trace):
    for syntax, call in calls_of(workspace, trace, "concat", "op"):
        items = getattr(call.args[0], "elts", call.args) if call.args else []
        texts = [syntax.text(item) for item in items[:2]]
        if len(set(texts)) == 2 and re.search("concat|matmul", syntax.text(call.func)):
            yield [edit(syntax, items[0], texts[1]), edit(syntax, items[1], texts[0])]


def lost_multipliers(workspace, trace):
    for syntax, call in calls_of(workspace, trace, "variable"):
        for keyword in call.keywords:
            if keyword.arg == "lr_mult" and "Variable" in syntax.text(call.func):
                yield [edit(syntax, keyword, "lr_mult=None")]


def renamed_bystanders(workspace, trace, diagnostic):
    """Layers that are made before the fault, so that a checkpoint may hold them."""
    copies = getattr(diagnostic.violation, "copies", ())
    first = copies[0].time if copies else diagnostic.violation.time
    earlier = {
        r.name
        for r in diagnostic.violation.trace.accesses
        if r.time < first and r.origin is not Origin.EXPLICIT
    }
    under = {r.name for copy in copies for r in diagnostic.violation.flow.accesses_under(copy)}
    bystanders = earlier - under - set(diagnostic.violation.names)
    for site in dict.fromkeys(r.path[-1].site for r in trace.accesses if r.name in bystanders):
        syntax, call = workspace.syntax(site.file), workspace.node(site)
        named = [k.value for k in call.keywords if k.arg in ("name", "scope")]
        named += call.args[:1] if "get_variable" in syntax.text(call.func) else []
        if named:
            yield [edit(syntax, named[0], f"'other_' + ({syntax.text(named[0])})")]


def changed_activations(workspace, trace):
    for syntax, call in calls_of(workspace, trace, "op"):
        if getattr(call.func, "attr", "") in ("relu", "tanh"):
            yield [edit(syntax, call.func, syntax.text(call.func)[:-4] + "sigmoid")]


def without_data(fixture):
    """The fixture with its commonest size read from an absent file, and an absent package."""
    workspace = Workspace(str(fixture.src))
    if not fixture.entry.endswith(".py"):
        return None
    syntax = workspace.syntax(str(fixture.src / fixture.entry))
    numbers = [n for n in syntax.parents if isinstance(n, ast.Constant) and type(n.value) is int]
    for size, _ in Counter(n.value for n in numbers if n.value > 3).most_common(1):
        absent = "len(open('absent.txt').readlines())"
        edits = [edit(syntax, number, absent) for number in numbers if number.value == size]
        end = len(syntax.file.text)
        return applied(workspace, [*edits, (syntax.file.path, end, end, "\nimport no_plots\n")])
    return None


def trial(fixture, builders, workspace=None):
    """Yields (kind, whether it is a right repair, whether the verifier accepted it)."""
    subject = Subject(fixture, builders, workspace)
    if subject.diagnostic:
        renames = subject.fixture.intent == "separate"
        has_reference = (fixture.folder / "fixed").is_dir() and not workspace
        if has_reference and fixture.entry.endswith(".py"):
            yield "reference repair", True, subject.accepts(subject.reference_repair(), renames)
        for fix in subject.fixes(subject.diagnostic):
            good = applied(subject.workspace, fix.edits)
            if good and subject.accepts(good, fix.renames_first):
                for kind, mutant in subject.mutants(fix, good, subject.last[1].trace):
                    yield kind, False, subject.accepts(mutant, fix.renames_first)
                break
    subject.baseline.close()


def compare_trial(fixture, builders):
    """Yields (kind, whether it is the same model as the repair, whether `compare` says so)."""

    def built(workspace):
        build = subject.builder.build(workspace, subject.command)
        return Built("", "", Version(build, workspace), subject.command, Facts(build.trace), ())

    subject = Subject(fixture, builders)
    for fix in subject.fixes(subject.diagnostic) if subject.diagnostic else ():
        good = applied(subject.workspace, fix.edits)
        if good and subject.accepts(good, fix.renames_first):
            right = built(good)
            others = subject.mutants(fix, good, right.version.build.trace)
            for kind, workspace in [("reference repair", good), *others]:
                other = built(workspace)
                is_same = kind in ("reference repair", "renamed bystander")
                yield kind, is_same, compared(right, other).verdict == "same"
                other.version.build.close()
            right.version.build.close()
            break
    subject.baseline.close()


def large_trial(fixture, builders, marks=":"):
    """The graph is right in every operation, and only a text that is hashed has changed."""
    subject = Subject(fixture, builders)
    good = subject.reference_repair()
    yield "reference repair", True, subject.accepts(good, True)
    file = good.file(subject.command.target)
    start = file.text.rindex('"="')
    for mark in marks:
        mutant = applied(good, [(file.path, start, start + 3, f'"{mark}"')])
        yield "other rows", False, subject.accepts(mutant, True)
    subject.baseline.close()


def off_the_path(fixture):
    """A repair that renames a variable, once a script that no build runs looks it up by name."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = fixture.copy(scratch)
        options = api.Options(verify=False)
        before = {v.name for model in api.variables([folder]) for v in model.variables}
        report = api.verify([folder], options)
        effects = [f.repairs[0].effect for f in report.findings if f.repaired]
        renamed = (e.sources[0] for effect in effects if effect for e in effect.renamed)
        for name in islice((n for n in renamed if n in before and "…" not in n), 1):
            lookup = name if fixture.env == "mx" else f"{name}:0"
            (folder / "inspect_weights.py").write_text(f"print(load()[{lookup!r}])\n")
            again = api.verify([folder], options)
            effects = [f.repairs[0].effect for f in again.findings if f.repaired]
            lost = {e.sources[0] for effect in effects if effect for e in effect.renamed}
            yield f"{fixture.name}: {name}", False, name in lost
