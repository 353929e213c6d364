"""Checks that refit or simulate."""
