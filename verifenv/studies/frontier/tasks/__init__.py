"""Kinds of claim on which the base verifiers abstain, and which a specification can decide."""
