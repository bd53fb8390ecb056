"""A saved MXNet symbol has two inputs of one name."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator

from rewrite.model.fault import Rule, Violation
from rewrite.model.finding import Finding
from rewrite.rules.core.checker import Checker
from rewrite.source.file import SourceFile, UnreadableError


class DuplicateSavedInput(Checker[Violation]):
    rule = Rule("RF109", "duplicate-saved-input")

    def detect_saved(self, file: SourceFile) -> Iterator[Finding]:
        """Only the outer graph counts: partitioning repeats names inside `subgraphs` by design."""
        try:
            names = [str(n["name"]) for n in json.loads(file.text)["nodes"] if n["op"] == "null"]
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise UnreadableError(f"not a saved MXNet symbol: {error!r}") from None
        for name, count in Counter(names).items():
            if count > 1:
                spelled = re.finditer(r'"name"\s*:\s*' + re.escape(json.dumps(name)), file.text)
                spans = [match.span() for match in spelled][:2] or [(0, 0)]
                yield Finding(
                    self.rule,
                    f"`{name}` is the name of {count} different inputs of this saved symbol",
                    file.location(*spans[-1]),
                    (file.location(*spans[0], "first one"),),
                    (name,),
                    declined="repair the program that saved it, and save it again",
                )
