"""Review: look through a recording, and annotate and correct it."""
