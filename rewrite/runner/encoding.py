"""What the runner sends to the probe."""

from __future__ import annotations

from collections.abc import Container
from typing import TYPE_CHECKING

from rewrite.frameworks import data_apis, fold, mxnet, old_apis, tensorflow
from rewrite.model.build import Choices, Intervention
from rewrite.runner.command import Command
from rewrite.runner.needs import Needs

if TYPE_CHECKING:
    from rewrite.probe import protocol


def settings(needs: Needs, confinement: str, fork: bool, door: int, root: str) -> protocol.Settings:
    return {
        "frameworks": list(needs.frameworks),
        "features": list(needs.features),
        "confinement": confinement,
        "fork": fork,
        "door": door,
        "tables": _tables(),
        "root": root,
    }


def _tables() -> protocol.Tables:
    return {
        "packages": [*tensorflow.PACKAGES, "tensorflow_estimator", *mxnet.PACKAGES, fold.PACKAGE],
        "rnns": {
            name: [*(argument for argument, _, _ in row.cells), "inputs"]
            for name, row in tensorflow.RNNS.items()
            if len(row.cells) == row.input_position > 0
        },
        "renamed": old_apis.RENAMED,
        "calls": {
            name: {
                "keywords": dict(row.keywords),
                "sign": row.sign,
                "order": list(row.order),
                "instead": row.instead,
            }
            for name, row in old_apis.CALLS.items()
        },
        "data_calls": list(data_apis.DATA_CALLS),
        "run_calls": list(data_apis.RUN_CALLS),
        "graph_methods": list(data_apis.GRAPH_METHODS),
        "reuse_errors": data_apis.REUSE_ERRORS,
        "roles": list(data_apis.ROLES),
    }


def program(command: Command, without: Container[str]) -> protocol.Program:
    """The variables `without` keep the values that a build needs."""
    return {
        "kind": command.kind,
        "target": command.target,
        "cwd": command.cwd,
        "arguments": list(command.arguments),
        "import_paths": list(command.import_paths),
        "environment": {name: value for name, value in command.environment if name not in without},
    }


def choices(given: Choices) -> protocol.Choices:
    return {
        "variant": given.variant,
        "shifted": given.shifted,
        "uniform": given.uniform,
        "broad": given.broad,
        "ordinals": dict(given.ordinals),
        "fixed": dict(given.fixed),
        "ranks": dict(given.ranks),
        "declared": dict(given.declared),
        "skipped": list(given.skipped),
    }


def intervention(given: Intervention) -> protocol.Intervention:
    return {
        "share": dict(given.share),
        "create": dict(given.create),
        "clone": dict(given.clone),
        "once": [
            {
                "file": o.file,
                "numbers": list(o.numbers),
                "each": o.each,
                "restart": o.restart,
                "constant": o.constant,
                "builders": list(o.builders),
            }
            for o in given.once
        ],
        "scopes": {str(number): scope for number, scope in given.scopes.items()},
        "unaided": given.unaided,
    }
