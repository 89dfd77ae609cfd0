"""Statistics, figures and reports."""
