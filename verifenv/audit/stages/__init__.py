"""The steps of an audit. Each sends probes, and adds what they show to the evidence."""
