"""Simulated physiology with known ground truth."""
