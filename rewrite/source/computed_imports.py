"""The modules that a file may load by name, as in `import_module("symbols." + args.network)`."""

from __future__ import annotations

import re
from itertools import islice

_LOADING = re.compile(r"""\b(?:import_module|__import__)\(\s*(?:f?['"]([\w.]*))?""")
_QUOTED = re.compile(r"""['"]([A-Za-z_][\w.-]*)['"]""")
_MOST_WORDS = 300  # each is looked for on the disk, and a file may hold a vocabulary


def names_in(text: str) -> list[str]:
    """Each word that it quotes, after the start that each such call writes out."""
    if "import_module(" not in text and "__import__(" not in text:
        return []
    starts, words = dict.fromkeys(_LOADING.findall(text)), dict.fromkeys(_QUOTED.findall(text))
    ends = ("", *islice(words, _MOST_WORDS))
    return [start + end for start in starts for end in ends if start + end]
