"""Tree files in YAML: reading and writing."""
