from .svg import to_svg as to_svg
