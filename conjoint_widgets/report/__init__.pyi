from .project import Project as Project
from .rendering import render as render
from .section import Section as Section
