"""Runs Pliant on real characters with default options, and scores the results without any of its code."""
