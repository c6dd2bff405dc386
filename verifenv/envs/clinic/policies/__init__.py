"""Agents that decide one clinical case after another, alone or as a committee."""
