from .batches import batch as batch
from .design_export import write_design as write_design
from .design_export import write_questionnaire as write_questionnaire
from .export_html import write_simulator as write_simulator
from .export_workbook import write_workbook as write_workbook
from .project import Project as Project
from .rendering import render as render
from .section import Section as Section
