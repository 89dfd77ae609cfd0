"""The affectscope command."""
