"""The Lab's four lenses and its hidden audit."""
