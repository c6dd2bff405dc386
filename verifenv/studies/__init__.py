"""Experiments of several runs, each written to a results folder. Internal: use the commands."""
