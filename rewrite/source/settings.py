"""`[tool.reusefix]` in the nearest pyproject.toml, or reusefix.toml."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rewrite.model.errors import ReusefixError
from rewrite.model.fault import Rule

_FILES = ("reusefix.toml", "pyproject.toml")
_OUR_TABLE = re.compile(r"""(?im)^[ \t]*\[((?:\w+ ?\. ?)?["']?reuse[-_]?fix["']?)\]""")
_LISTS = ("run", "select", "ignore", "exclude")
_KEYS = ("python", *_LISTS)


@dataclass(frozen=True)
class Settings:
    """`root` is the folder that relative paths in the settings start from."""

    root: str
    python: str | None = None
    run: tuple[str, ...] = ()
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def checked(self, rules: Sequence[Rule]) -> Settings:
        for selector in (*self.select, *self.ignore):
            if not any(selects(selector, rule) for rule in rules):
                codes = f"{rules[0].code} to {rules[-1].code}"
                raise ReusefixError(f"no rule matches {selector!r}; the codes are {codes}")
        return self

    def enables(self, rule: Rule) -> bool:
        selected = not self.select or any(selects(s, rule) for s in self.select)
        return selected and not any(selects(s, rule) for s in self.ignore)


def selects(selector: str, rule: Rule) -> bool:
    return selector in ("ALL", rule.name) or (bool(selector) and rule.code.startswith(selector))


def upwards(folder: str) -> Iterator[str]:
    while True:
        yield folder
        if os.path.dirname(folder) == folder:
            return
        folder = os.path.dirname(folder)


def load(start: str, rules: Sequence[Rule]) -> Settings | None:
    return next(filter(None, (kept_in(folder, rules) for folder in upwards(start))), None)


def kept_in(folder: str, rules: Sequence[Rule]) -> Settings | None:
    for name in _FILES:
        path = os.path.join(folder, name)
        if os.path.isfile(path) and (table := _table(path)) is not None:
            return _validated(table, path, rules)
    return None


def overlooked(folder: str) -> Iterator[str]:
    """What the user may take for settings in this folder, and is not read."""
    hidden, own, shared = (os.path.join(folder, name) for name in (".reusefix.toml", *_FILES))
    if os.path.isfile(hidden):
        yield f"{hidden} is not read; name it reusefix.toml"
    with contextlib.suppress(OSError), open(shared, encoding="utf-8-sig", errors="replace") as file:
        for table in _OUR_TABLE.findall(file.read()):
            if os.path.isfile(own):
                yield f"[{table}] in {shared} is not read, since reusefix.toml is beside it"
            elif re.sub(r"[\s\"']", "", table) != "tool.reusefix":
                yield f"[{table}] in {shared} is not read; name it [tool.reusefix]"


def _table(path: str) -> Any:
    """A pyproject.toml that does not name us may be anything, such as a template."""
    try:
        with open(path, "rb") as stream:
            data = stream.read()
        if b"reusefix" not in data.replace(b"\0", b"") and not path.endswith("reusefix.toml"):
            return None
        import tomllib

        content = tomllib.loads(data.decode("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ReusefixError(f"cannot read the settings in {path}: {error}") from None
    return content if path.endswith("reusefix.toml") else content.get("tool", {}).get("reusefix")


def _validated(table: Any, path: str, rules: Sequence[Rule]) -> Settings:
    if not isinstance(table, dict):
        raise ReusefixError(f"{path}: `tool.reusefix` must be a table")
    values: dict[str, Any] = {}
    for key, value in table.items():
        if key not in _KEYS:
            import difflib

            close = difflib.get_close_matches(key, _KEYS, 1)
            hint = f"did you mean `{close[0]}`?" if close else f"the keys are {', '.join(_KEYS)}"
            raise ReusefixError(f"{path}: unknown setting `{key}`; {hint}")
        items = value if key in _LISTS and isinstance(value, list) else [value]
        if not all(isinstance(item, str) for item in items):
            wanted = "a list of strings" if key in _LISTS else "a string"
            raise ReusefixError(f"{path}: `{key}` must be {wanted}, not {value!r}")
        values[key] = tuple(items) if key in _LISTS else value
    root = os.path.dirname(path)
    if os.path.dirname(values.get("python", "")):
        values["python"] = os.path.join(root, os.path.expanduser(values["python"]))
    try:
        return Settings(root, **values).checked(rules)
    except ReusefixError as error:
        raise ReusefixError(f"{path}: {error}") from None
