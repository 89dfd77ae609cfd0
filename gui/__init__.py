"""The Affectscope window."""
