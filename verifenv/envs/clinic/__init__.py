"""Clinical cases under a metric that nobody announces."""
