"""The lifecycle of an extension. See docs/extensions.md."""
