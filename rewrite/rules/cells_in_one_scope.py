"""Two RNN cells create their variables under the same names."""

from __future__ import annotations

from collections.abc import Iterator

from rewrite.frameworks import mxnet, tensorflow
from rewrite.model.duplicate import Duplicate
from rewrite.model.fault import Rule
from rewrite.model.flow import Flow
from rewrite.model.trace import MXNET
from rewrite.rules.core.collisions import collisions, is_between_cells
from rewrite.rules.core.duplicates import DuplicateChecker


class CellsInOneScope(DuplicateChecker):
    rule = Rule("RF102", "cells-in-one-scope")
    errors = (tensorflow.EXISTS, tensorflow.SECOND_CELL, *mxnet.REUSE_ERRORS)
    family = "collision"

    def detect(self, flow: Flow) -> Iterator[Duplicate]:
        for collision in filter(is_between_cells, collisions(flow)):
            where = "with one prefix" if collision.framework == MXNET else "in one scope"
            yield collision.stating(f"is created by two cells {where}")
