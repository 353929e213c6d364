"""Reading and simulating answers."""
