"""Recall on real code: faults are put into published libraries, whose originals are right."""
