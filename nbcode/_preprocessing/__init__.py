"""Validation, parsing, binning and duplicate detection, which all estimators share."""
