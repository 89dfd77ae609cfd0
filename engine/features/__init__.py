"""The Processor contract, windows and feature tables."""
