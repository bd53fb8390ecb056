"""Short programs that build the function which holds a finding, where no script reaches it."""

from __future__ import annotations

import ast
import hashlib
import itertools
import os
from functools import partial

from rewrite.analysis.driver import Driver, driver_for, drivers
from rewrite.engine.diagnose import DRIVER_STEM, Diagnostic
from rewrite.engine.project import Project
from rewrite.model.trace import Site, Trace
from rewrite.runner.command import Command
from rewrite.source.cache_folder import cache_folder
from rewrite.source.workspace import Workspace

_MOST_DRIVERS = 3


def written(project: Project, workspace: Workspace, diagnostic: Diagnostic) -> list[Driver]:
    """As the analysis came to the finding, and then from the function that holds it."""
    violation, root, found = diagnostic.violation, workspace.root, list[Driver]()
    rerun = partial(project.rerun, workspace, keeps_arguments=True)
    if interpreter := rerun(violation.trace):
        found += itertools.islice(drivers(interpreter, violation, root), _MOST_DRIVERS)
    holder = ".".join(_holders(workspace, violation.site)[:2])
    if holder and (interpreter := rerun(Trace(violation.site.file, function=holder))):
        found += driver_for(interpreter, violation, root, ())
    return list(dict.fromkeys(found))


def _holders(workspace: Workspace, site: Site) -> list[str]:
    """The names of the classes and functions around a place, the outermost first."""
    node = workspace.node(site)
    around = workspace.syntax(site.file).ancestors(node) if node else ()
    return [n.name for n in around if isinstance(n, ast.FunctionDef | ast.ClassDef)][::-1]


def command(driver: Driver, workspace: Workspace) -> Command:
    """The driver exists only among the workspace's buffers."""
    path = os.path.join(workspace.root, f"{DRIVER_STEM}{_digest(driver)}.py")
    workspace.buffers[path] = driver.unaided.encode()
    guessed = f", with made-up {', '.join(driver.guesses)}" if driver.guesses else ""
    made_up = f"{driver.name} on its own{guessed}"
    return Command("script", path, workspace.root, made_up=made_up, is_named=False)


def save(driver: Driver) -> str:
    """Outside the project, and never over a driver that the user may have begun to complete."""
    function = driver.name.partition("(")[0].strip("_").replace(".", "_")
    name = f"build_{function}_{_digest(driver)}.py"
    path = os.path.join(cache_folder(), "drivers", name)
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "x", encoding="utf-8") as stream:
            stream.write(driver.text)
    except FileExistsError:
        pass
    except OSError:
        return f"a script that calls {driver.name}"
    return path


def _digest(driver: Driver) -> str:
    return hashlib.sha256(driver.text.encode()).hexdigest()[:8]
