"""The frontier study. See docs/frontier-study.md."""
