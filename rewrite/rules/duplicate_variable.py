"""A variable is created twice under one name."""

from __future__ import annotations

from collections.abc import Iterator

from rewrite.frameworks import mxnet, tensorflow
from rewrite.model.duplicate import Duplicate
from rewrite.model.fault import Rule
from rewrite.model.flow import Flow
from rewrite.model.trace import MXNET
from rewrite.rules.core.collisions import collisions, is_between_cells
from rewrite.rules.core.duplicates import DuplicateChecker


class DuplicateVariable(DuplicateChecker):
    rule = Rule("RF101", "duplicate-variable")
    errors = (tensorflow.EXISTS, *mxnet.REUSE_ERRORS, "cannot be un-allocated")
    family = "collision"

    def detect(self, flow: Flow) -> Iterator[Duplicate]:
        for collision in collisions(flow):
            if not is_between_cells(collision):
                where = " in one graph" if collision.framework == MXNET else ""
                yield collision.stating(f"is created twice{where}")
