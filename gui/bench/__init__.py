"""The Bench workspace: run a session."""
