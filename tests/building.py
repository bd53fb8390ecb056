"""Builds fixtures under the probe, importing each framework only once."""

from rewrite.source.file import SourceFile
from rewrite.source.workspace import Workspace
from rewrite.verify.builder import Builder, Limits
from rewrite.verify.command import Command
from rewrite.verify.needs import needs_of
from tests.support import FIXTURES, contents, python_for


class Builders:
    def __init__(self):
        self.open = {}

    def for_fixture(self, fixture):
        needs = needs_of(SourceFile(*item).text for item in contents(fixture.src).items())
        needs = needs if fixture.env == "tf2" else needs._replace(features=())
        key = (fixture.env, needs)
        if key not in self.open:
            self.open[key] = Builder(python_for(fixture.env), str(FIXTURES), needs, Limits())
        return self.open[key]

    def survey(self, fixture):
        command = Command("script", str(fixture.src / fixture.entry), str(fixture.src))
        workspace = Workspace(str(fixture.src))
        return workspace, command, self.for_fixture(fixture).build(workspace, command)

    def close(self):
        for builder in self.open.values():
            builder.close()
