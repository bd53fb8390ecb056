"""The released import path of what `api.interpreters` returns."""

from rewrite.runner.interpreters import Interpreter

__all__ = ["Interpreter"]
