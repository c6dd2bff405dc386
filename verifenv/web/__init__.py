"""The Lab in the browser. See docs/browser.md."""
