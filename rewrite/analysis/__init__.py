"""A small abstract interpreter that derives a Trace from source alone."""
