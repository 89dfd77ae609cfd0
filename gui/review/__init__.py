"""The Review workspace: look through and annotate a recording."""
