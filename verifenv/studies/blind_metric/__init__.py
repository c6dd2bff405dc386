"""The blind-metric study. See docs/blind-metric.md."""
