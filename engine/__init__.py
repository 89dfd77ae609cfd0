"""Everything that Affectscope does except drawing."""
