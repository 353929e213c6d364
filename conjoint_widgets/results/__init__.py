"""Summaries of any fit, as tables."""
