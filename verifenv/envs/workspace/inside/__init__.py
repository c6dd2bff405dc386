"""What the hidden verifier puts into its sandbox. It runs on the task's Python, without verifenv."""
