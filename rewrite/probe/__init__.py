"""What runs inside the user's interpreter.

That may be Python 2.7, so these modules use the standard library only, carry type comments,
and import one another relatively: there the package is loaded under a name of its own.
"""
