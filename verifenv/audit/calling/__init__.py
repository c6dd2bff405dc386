"""Call anyone's reward function, unmodified, in a process of its own."""
