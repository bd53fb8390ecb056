"""What the runner sends to the probe."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rewrite.model.build import Intervention
from rewrite.runner.command import Command
from rewrite.runner.needs import Needs

if TYPE_CHECKING:
    from rewrite.probe import protocol


def settings(needs: Needs, confinement: str, fork: bool, root: str) -> protocol.Settings:
    return {
        "frameworks": list(needs.frameworks),
        "features": list(needs.features),
        "confinement": confinement,
        "fork": fork,
        "root": root,
    }


def program(command: Command) -> protocol.Program:
    return {
        "kind": command.kind,
        "target": command.target,
        "cwd": command.cwd,
        "arguments": list(command.arguments),
        "import_paths": list(command.import_paths),
    }


def intervention(given: Intervention) -> protocol.Intervention:
    return {
        "share": dict(given.share),
        "create": dict(given.create),
        "clone": sorted(given.clone),
        "once": [
            {"file": o.file, "numbers": list(o.numbers), "each": o.each, "restart": o.restart}
            for o in given.once
        ],
        "unaided": given.unaided,
    }
