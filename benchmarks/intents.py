"""How often each heuristic is right on real code with a fault put in.

The original is the right answer: a `reuse` that is taken out meant "share", and a name that is
made equal to another meant "separate". Give folders, or nothing for the libraries of the corpus.
"""

import ast
import random
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from benchmarks import corpus
from rewrite.engine.diagnose import Diagnostic
from rewrite.engine.options import Options
from rewrite.engine.project import Project
from rewrite.evidence.pair import pairs_of
from rewrite.evidence.resolve import HEURISTICS
from rewrite.model.duplicate import Duplicate
from rewrite.model.fault import Intent
from rewrite.source.file import SourceFile
from rewrite.source.syntax import last_name
from rewrite.source.usage import Usage

FAULTS_OF_A_KIND = 8  # in one project
MOST_IMPORTERS = 3


class Fault(NamedTuple):
    meant: Intent
    node: ast.expr
    replacement: str


def name_of(call: ast.Call) -> ast.expr | None:
    given = [k.value for k in call.keywords if k.arg in ("name", "scope", "prefix")]
    given += call.args[:1] if last_name(call) in ("variable_scope", "get_variable") else []
    return given[0] if given and "reuse" not in ast.unparse(call) else None


def faults(file: SourceFile) -> Iterator[Fault]:
    for node in ast.walk(file.tree):
        if isinstance(node, ast.keyword) and node.arg == "reuse":
            if ast.unparse(node.value) not in ("False", "None"):
                yield Fault(Intent.SHARE, node.value, "False")
        elif isinstance(node, ast.Call) and last_name(node) == "reuse_variables":
            yield Fault(Intent.SHARE, node, "None")
        elif isinstance(node, ast.FunctionDef | ast.For):
            calls = [call for call in ast.walk(node) if isinstance(call, ast.Call)]
            calls.sort(key=lambda call: call.lineno)
            named = [(last_name(call), name) for call in calls if (name := name_of(call))]
            if isinstance(node, ast.For):
                computed = (n for _, n in named if isinstance(n, ast.BinOp | ast.Call))
                yield from (Fault(Intent.SEPARATE, name, "'unit'") for name in computed)
                continue
            for (one, first), (other, second) in pairwise(named):
                if one == other and isinstance(first, ast.Constant) and first.value:
                    yield Fault(Intent.SEPARATE, second, repr(first.value))


def with_fault(file: SourceFile, fault: Fault) -> str:
    lines, node = [line.encode() for line in file.lines], fault.node
    line = lines[node.lineno - 1]
    lines[node.lineno - 1] = (
        line[: node.col_offset] + fault.replacement.encode() + line[node.end_col_offset :]
    )
    return b"\n".join(lines).decode()


def found(files: list[str], buffers: dict[str, str]) -> tuple[Project, dict[object, Diagnostic]]:
    project = Project(files, Options(buffers=buffers))
    sites = ((d.violation.site, d) for d in project.analysed(project.workspace))
    return project, {(site.file, site.line): diagnostic for site, diagnostic in sites}


def votes(folder: Path) -> list[tuple[str, str, str]]:
    """Who spoke, how that turned out, and where."""
    whole, results = Project([str(folder)], Options()), []
    sources = whole.workspace.readable(path for path in whole.files if path.endswith(".py"))
    files = [syntax.file for syntax in Usage(whole.workspace).parsed(sources)]
    imports = {file.path: whole.imported_by(file.path) for file in files}
    possible = [(f, x) for f in files for x in faults(f) if x.node.lineno == x.node.end_lineno]
    for meant in (Intent.SHARE, Intent.SEPARATE):
        kind = [(file, fault) for file, fault in possible if fault.meant is meant]
        for file, fault in random.Random(folder.name).sample(
            kind, min(FAULTS_OF_A_KIND, len(kind))
        ):
            users = [path for path in imports if file.path in imports[path] and path != file.path]
            checked = [file.path, *users[:MOST_IMPORTERS]]
            project, now = found(checked, {file.path: with_fault(file, fault)})
            known = found(checked, {})[1] if now else {}
            for diagnostic in (d for place, d in now.items() if place not in known):
                violation = diagnostic.violation
                if not isinstance(violation, Duplicate):
                    continue
                lines = {step.site.line for access in violation.accesses for step in access.path}
                is_refused = any(access.outcome == "missing" for access in violation.accesses)
                near = range(fault.node.lineno - 3, fault.node.lineno + 1)
                if meant is Intent.SEPARATE and (is_refused or lines.isdisjoint(near)):
                    continue  # a consequence elsewhere, whose intent the original does not tell
                pairs = pairs_of(violation, project.workspace)
                said = {(h.__name__, e.intent) for h in HEURISTICS for p in pairs if (e := h(p))}
                place = f"{file.path}:{fault.node.lineno} (finding: line {violation.site.line})"
                for who, intent in (
                    *said,
                    (f"decision, {meant} meant", diagnostic.decision.intent),
                ):
                    outcome = "right" if intent is meant else "wrong" if intent else "asked"
                    results.append((who, outcome, place))
    return results


def main() -> None:
    folders = [Path(name) for name in sys.argv[1:]]
    folders = folders or [corpus.library(pin.partition("==")[0]) for pin in corpus.PINS]
    with ProcessPoolExecutor() as pool:
        results = [row for rows in pool.map(votes, folders) for row in rows]
    tally = Counter(row[:2] for row in results)
    print(f"{'':40}right wrong asked")
    for who in sorted({row[0] for row in results}):
        print(f"{who:40}" + " ".join(f"{tally[who, o]:5}" for o in ("right", "wrong", "asked")))
    for who, outcome, place in sorted(results):
        if outcome != "right":
            print(outcome, who, place)
    sys.exit(any(who.startswith("decision") for who, outcome in tally if outcome == "wrong"))


if __name__ == "__main__":
    main()
