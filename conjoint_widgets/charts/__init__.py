"""Charts as data, their builders, and SVG."""
