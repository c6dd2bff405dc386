"""Programming tasks: their formats, and those of `CodeTests-v0`."""
