"""Template notebooks rendered to HTML."""
