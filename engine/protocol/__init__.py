"""The study file and the trial runner."""
