"""What runs inside the sandbox, where only the standard library and this folder can be imported."""
