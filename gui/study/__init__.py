"""The Study workspace: statistics and models over many recordings."""
