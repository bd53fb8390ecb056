"""Builds fixtures under the probe, importing each framework only once."""

import copy
import os
import sys

from rewrite.runner.builder import Builder, Limits
from rewrite.runner.command import Command
from rewrite.runner.needs import KERAS_2, needs_of
from rewrite.source.file import SourceFile
from rewrite.source.workspace import Workspace
from tests.support import FIXTURES, contents, python_for


class Builders:
    def __init__(self):
        self.open = {}

    def for_fixture(self, fixture):
        needs = needs_of(SourceFile(*item) for item in contents(fixture.src).items())
        needs = needs if fixture.env == "tf2" else needs._replace(features=())
        return self.lend(python_for(fixture.env), str(FIXTURES), needs, Limits())

    def lend(self, python, root, needs, limits):
        """In place of a new Builder: one that has imported the framework already."""
        if (
            python == sys.executable
            and not {"v1-layers", KERAS_2} & set(needs.features)
            and "tensorflow" in needs.frameworks
        ):
            needs = needs._replace(features=("keras", "tf_keras"))
        key = (python, needs, limits, os.environ.get("TF_USE_LEGACY_KERAS"))
        if key not in self.open:
            self.open[key] = Builder(python, root, needs, limits)
        assert self.open[key].hello
        lent = copy.copy(self.open[key])
        lent.root, lent.python2_files, first = root, set(), len(lent._closers)
        lent.close = lambda: [close() for close in lent._closers[first:]]
        return lent

    def baseline(self, fixture, workspace=None):
        command = Command("script", str(fixture.src / fixture.entry), str(fixture.src))
        workspace = workspace or Workspace(str(fixture.src))
        return workspace, command, self.for_fixture(fixture).build(workspace, command)

    def close(self):
        for builder in self.open.values():
            builder.close()
