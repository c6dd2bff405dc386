"""Read an instruction: its `passages`, its `mentions` of files, and from those its inputs and outputs."""
