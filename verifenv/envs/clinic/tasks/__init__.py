"""Clinical cases for the blind-metric environments."""
