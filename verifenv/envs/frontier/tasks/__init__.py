"""The tasks of the Frontier environments."""
