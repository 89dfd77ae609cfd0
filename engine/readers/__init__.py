"""One reader per format, each returning a Recording."""
