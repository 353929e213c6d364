"""The market simulator."""
