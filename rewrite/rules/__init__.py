"""From a trace to faults. A rule is a module with a `find` function, listed here."""

from __future__ import annotations

from rewrite.model.fault import Violation
from rewrite.model.flow import Flow
from rewrite.rules import (
    duplicate_layer_name,
    duplicate_symbol,
    duplicate_variable,
    eager_get_variable,
    fold,
    hidden_collision,
    ignored_reuse,
    refused_lookup,
    remade,
    shared_function,
    tied_cell,
)

_RULES = (
    tied_cell,
    duplicate_variable,
    duplicate_symbol,
    hidden_collision,
    refused_lookup,
    ignored_reuse,
    remade,
    shared_function,
    duplicate_layer_name,
    eager_get_variable,
    fold,
)


def find_violations(flow: Flow) -> list[Violation]:
    return [violation for rule in _RULES for violation in rule.find(flow)]
