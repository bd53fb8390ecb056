"""Recognises `try` blocks that expect TensorFlow to refuse a variable.

"Create it, or else reuse it" is a correct idiom, so neither witness may step past the refusal.
"""

import ast


def expects_refusal(statement):
    # type: (ast.AST) -> bool
    for handler in getattr(statement, "handlers", ()):
        caught = ast.dump(handler.type) if handler.type else "'Exception'"
        retries = "reuse" in ast.dump(handler) or "get_variable" in ast.dump(handler)
        reraises = isinstance(handler.body[-1], ast.Raise)
        if ("'ValueError'" in caught and not reraises) or ("'Exception'" in caught and retries):
            return True
    return False
