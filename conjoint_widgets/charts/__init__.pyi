from .design import design_progress_charts as design_progress_charts
from .svg import to_png as to_png
from .svg import to_svg as to_svg
