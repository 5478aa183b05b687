"""The verdicts, notes and pages."""
