"""A saved MXNet symbol has two inputs of one name."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from rewrite.model.fault import Rule, Violation
from rewrite.model.finding import Finding
from rewrite.rules.core.checker import Checker
from rewrite.source.file import SourceFile, UnreadableError

_NAME = re.compile(r'"name"\s*:\s*("(?:[^"\\]|\\.)*")')


class DuplicateSavedInput(Checker[Violation]):
    rule = Rule("RF109", "duplicate-saved-input")

    def detect_saved(self, file: SourceFile) -> Iterator[Finding]:
        """Only the outer graph counts: partitioning repeats names inside `subgraphs` by design."""
        try:
            names = [str(n["name"]) for n in json.loads(file.text)["nodes"] if n["op"] == "null"]
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            cause = error if isinstance(error, ValueError) else "it has no list of named nodes"
            raise UnreadableError(f"not a saved MXNet symbol: {cause}") from None
        spelled = defaultdict(list)
        for match in _NAME.finditer(file.text):
            spelled[match[1]].append(match.span())
        for name, count in Counter(names).items():
            if count > 1:
                spans = spelled[json.dumps(name)][:2] or [(0, 0)]
                yield Finding(
                    self.rule,
                    f"`{name}` is the name of {count} different inputs of this saved symbol",
                    file.location(*spans[-1]),
                    (file.location(*spans[0], "first one"),),
                    (name,),
                    declined="repair the program that saved it, and save it again",
                )
