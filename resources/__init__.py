"""Icon, theme, device presets, example study and bundled models."""
