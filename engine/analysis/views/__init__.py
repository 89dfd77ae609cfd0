"""The views of an analysis. Each serves both the report and the Study workspace."""
