"""Whether a slip in real code is repaired to the model that the code had.

The original says which requests share a variable, and which variables each filter selects.
Nothing is built. Give folders; `SEED` in the environment draws other slips.
"""

import ast
import os
import random
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import islice, pairwise, permutations
from pathlib import Path
from typing import NamedTuple

from rewrite.engine import planning
from rewrite.engine.diagnose import diagnose
from rewrite.engine.options import Options
from rewrite.engine.project import Project
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import Trace
from rewrite.source.syntax import Syntax, last_name
from rewrite.source.usage import Usage
from rewrite.source.workspace import Workspace
from rewrite.verify.filters import filters_of
from rewrite.verify.intervention import weights_of

SCRIPTS, SLIPS_TRIED, SLIPS_JUDGED = 30, 60, 12  # in one project
MOST_REQUESTS, MOST_REPAIRS = 900, 5
UNKNOWN = "the analysis has left out other passes of a loop"
NAMING = ("name", "scope", "prefix")
SEED = os.environ.get("SEED", "")


class Slip(NamedTuple):
    kind: str
    file: str
    start: int
    end: int
    text: str


def calls_on_the_way(trace: Trace, workspace: Workspace) -> Iterator[tuple[Syntax, ast.Call]]:
    for site in dict.fromkeys(step.site for access in weights_of(trace) for step in access.path):
        node = workspace.node(site)
        heads = [item.context_expr for item in node.items] if isinstance(node, ast.With) else [node]
        yield from ((workspace.syntax(site.file), h) for h in heads if isinstance(h, ast.Call))


def slips_in(trace: Trace, workspace: Workspace) -> Iterator[Slip]:
    parts = {part for access in trace.accesses for part in access.name.split("/")}
    earlier: dict[object, ast.Constant] = {}
    for site in {node.path[-1].site for node in trace.nodes if node.kind == NodeKind.REUSE}:
        if isinstance(switch := workspace.node(site), ast.Call):
            yield Slip("left out", site.file, *workspace.syntax(site.file).extent(switch), "None")
    for syntax, call in calls_on_the_way(trace, workspace):
        path = syntax.file.path
        for before, given in pairwise([*call.args, *call.keywords]):
            if getattr(given, "arg", "") in (*NAMING, "reuse"):
                yield Slip("left out", path, syntax.extent(before)[1], syntax.extent(given)[1], "")
        for flag in (k.value for k in call.keywords if k.arg == "reuse"):
            if getattr(flag, "value", None) is not True:
                yield Slip("always", path, *syntax.extent(flag), "True")
        if last_name(call) == "variable_scope" and len([*call.args, *call.keywords]) == 1:
            swapped = syntax.text(call.func).replace("variable_", "name_")
            yield Slip("name scope", path, *syntax.extent(call.func), swapped)
            yield Slip("no scope", path, *syntax.extent(call), "open(__file__)")
        if last_name(call) == "as_default":
            yield Slip("no scope", path, *syntax.extent(call), "open(__file__)")
        for given in (*call.args, *(keyword.value for keyword in call.keywords)):
            if is_a_name(call, given) and not isinstance(given, ast.Constant):
                yield Slip("constant", path, *syntax.extent(given), "'layer'")
            if isinstance(given, ast.Constant) and given.value in parts:
                yield Slip("misspelt", path, *syntax.extent(given), repr(f"{given.value}z"))
                key = syntax.function(call), path, last_name(call)
                for one, other in permutations([earlier[key], given]) if key in earlier else ():
                    yield Slip("pasted", path, *syntax.extent(one), repr(other.value))
                earlier[key] = given


def is_a_name(call: ast.Call, given: ast.expr) -> bool:
    is_first = last_name(call) in ("variable_scope", "get_variable") and [given] == call.args[:1]
    return is_first or any(k.value is given and k.arg in NAMING for k in call.keywords)


def difference(original: Trace, repaired: Trace, workspace: Workspace) -> str | None:
    old, new = weights_of(original), weights_of(repaired)
    if len(old) != len(new):
        return "the number of requests" if original.has_all_passes else UNKNOWN
    twins = {(one.variable, other.variable) for one, other in zip(old, new, strict=True)}
    if not len(twins) == len(dict(twins)) == len({other for _, other in twins}):
        return "what is shared"
    for one in filters_of(original, Usage(workspace)):
        if [one.catches(r.name) for r in old] != [one.catches(r.name) for r in new]:
            return f"what `{one.text}` selects"
    return None


def outcome(whole: Project, original: Trace, slip: Slip) -> tuple[str, str] | None:
    """None if the analysis sees no fault: many a slip makes none."""
    data = whole.workspace.file(slip.file).saved_with([slip[2:]])
    project = Project([original.entry], Options(buffers={slip.file: data}))
    workspace, added = project.workspace, list[str]()
    for _ in range(MOST_REPAIRS):
        trace = project.retraced(workspace, original) or original
        if not (faults := diagnose(trace, workspace)):
            wrong = difference(original, trace, whole.workspace)
            if not added or wrong is UNKNOWN:
                return None
            return ("wrong", f"{wrong}: {added}") if wrong else ("right", "")
        finding, repaired = planning.alone(project, workspace, faults[0])
        if not (finding.intent and repaired):
            return "declined" if finding.intent else "asked", ""
        workspace = repaired
        added += [line for line in finding.repairs[0].diff.splitlines()[2:] if line[0] == "+"][:1]
    return "declined", ""


def outcomes(folder: Path) -> list[tuple[str, str, str]]:
    whole, chance = Project([str(folder)], Options()), random.Random(folder.name + SEED)
    sources = whole.workspace.readable(path for path in whole.files if path.endswith(".py"))
    scripts = [file.path for file in sources if "__main__" in file.text or "Session" in file.text]
    slips: dict[Slip, Trace] = {}
    for path in chance.sample(scripts, min(SCRIPTS, len(scripts))):
        trace = whole.retraced(whole.workspace, Trace(path))
        if trace and len(trace.accesses) <= MOST_REQUESTS and not diagnose(trace, whole.workspace):
            slips |= dict.fromkeys(slips_in(trace, whole.workspace), trace)
    drawn = chance.sample(sorted(slips), min(SLIPS_TRIED, len(slips)))
    judged = ((slip, result) for slip in drawn if (result := outcome(whole, slips[slip], slip)))
    return [
        (slip.kind, verdict, f"{place(whole.workspace, slip)} {slip.text} {detail}")
        for slip, (verdict, detail) in islice(judged, SLIPS_JUDGED)
    ]


def place(workspace: Workspace, slip: Slip) -> str:
    return f"{slip.file}:{workspace.file(slip.file).location(slip.end, slip.end).line}"


def main() -> None:
    with ProcessPoolExecutor() as pool:
        results = [row for rows in pool.map(outcomes, map(Path, sys.argv[1:])) for row in rows]
    tally, verdicts = Counter(row[:2] for row in results), ("right", "asked", "declined", "wrong")
    print(f"{'':12}" + "".join(f"{verdict:>9}" for verdict in verdicts))
    for kind in sorted({row[0] for row in results}):
        print(f"{kind:12}" + "".join(f"{tally[kind, verdict]:9}" for verdict in verdicts))
    for kind, verdict, where in sorted(results):
        if verdict == "wrong":
            print(verdict, kind, where)


if __name__ == "__main__":
    main()
