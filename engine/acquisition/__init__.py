"""LSL discovery and inlets, clocks, the recorder and replay."""
