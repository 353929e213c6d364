"""The sections that templates are made of. Each is a function from a Project to a Section."""
