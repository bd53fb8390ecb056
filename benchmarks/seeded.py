"""Puts faults into working projects, and prints each with the repair that it draws, to be read.

Nothing is built, so the projects need not run. It fails if a repair leaves a name undefined.
"""

import ast
import random
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from pyflakes import checker, messages

from benchmarks.injection.faults import KERAS_KINDS, KINDS
from benchmarks.intents import MOST_IMPORTERS
from rewrite import api
from rewrite.engine.project import Project
from rewrite.model.finding import Change, Finding
from rewrite.source import diff
from rewrite.source.file import SourceFile, UnreadableError

FAULTS_OF_A_KIND = 4  # in one project
MOST_FILES, MOST_CALLS = 60, 150
BROKEN = "undefined name"


class Result(NamedTuple):
    outcome: str
    kind: str
    text: str = ""


def undefined(path: str, data: bytes) -> set[str]:
    found = checker.Checker(SourceFile(path, data).tree).messages
    return {m.message_args[0] for m in found if isinstance(m, messages.UndefinedName)}


def outcome_of(finding: Finding) -> str:
    changes = (item for repair in finding.repairs for item in repair.changes.items())
    if any(
        undefined(path, change.after) - undefined(path, change.before) for path, change in changes
    ):
        return BROKEN
    return "declined" if not finding.repairs else "repaired" if finding.intent else "asked"


def faulty_files(project: Project, chance: random.Random) -> Iterator[tuple[str, str, bytes]]:
    """The kind of each fault, and the path and bytes of the file that has it."""
    files = list(project.workspace.readable(path for path in project.files if path.endswith(".py")))
    calls = {}
    for file in chance.sample(files, min(MOST_FILES, len(files))):
        try:
            every = [n for n in project.workspace.syntax(file.path).numbered if type(n) is ast.Call]
        except UnreadableError:
            continue
        some = chance.sample(every, min(MOST_CALLS, len(every)))
        calls[file] = sorted(some, key=lambda call: call.lineno)
    for kind in dict.fromkeys((*KINDS, *KERAS_KINDS)):
        syntax = project.workspace.syntax
        possible = [(f, splices) for f in calls for splices in kind(syntax(f.path), calls[f])]
        for file, splices in chance.sample(possible, min(FAULTS_OF_A_KIND, len(possible))):
            yield kind.__name__, file.path, file.saved_with(splices)


def results(folder: Path) -> list[Result]:
    project, found = Project([str(folder)], api.Options()), []
    imports = {path: project.imported_by(path) for path in project.files}
    for kind, path, data in faulty_files(project, random.Random(folder.name)):
        users = [other for other in imports if path in imports[other] and other != path]
        checked = [path, *users[:MOST_IMPORTERS]]
        known = {finding.location.text for finding in api.check(checked).findings}
        planned = api.plan(checked, api.Options(buffers={path: data})).findings
        finding = next((one for one in planned if one.location.text not in known), None)
        if not finding:
            found.append(Result("silent", kind))
            continue
        fault = diff.unified({path: Change(project.workspace.file(path).data, data)}, str(folder))
        answers = [f"{repair.intent}: {repair.title}\n{repair.diff}" for repair in finding.repairs]
        parts = [fault.decode(errors="replace"), finding.message, finding.declined or "", *answers]
        found.append(Result(outcome_of(finding), kind, "\n".join(filter(None, parts))))
    return found


def main() -> None:
    with ProcessPoolExecutor() as pool:
        found = [row for rows in pool.map(results, map(Path, sys.argv[1:])) for row in rows]
    for outcome, kind, text in sorted(result for result in found if result.text):
        print(f"===== {outcome}: {kind}\n{text}\n")
    tally = Counter(result.outcome for result in found)
    print(", ".join(f"{count} {outcome}" for outcome, count in sorted(tally.items())))
    sys.exit(BROKEN in tally)


if __name__ == "__main__":
    main()
