"""Scores, significance tests, figures and the report: views of the record."""
