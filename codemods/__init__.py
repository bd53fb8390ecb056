"""Source transformations on libcst nodes, which know nothing of analysis or verification.

Each is given an `Editor` and the nodes to change, and may raise `Declined` with a reason.
"""
