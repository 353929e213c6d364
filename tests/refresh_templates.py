"""Run templates on the example and store the outputs that nbval compares.

    python tests/refresh_templates.py [NAME ...]

To start a template, copy another and edit it. Only plain text is kept, so the files stay small.
"""

import sys

import nbformat

from conjoint_widgets.report.notebooks import TEMPLATES, run_notebook

KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


def refresh(path):
    notebook = run_notebook(path, {})
    notebook.metadata = nbformat.from_dict({"kernelspec": KERNEL, "language_info": {"name": "python"}})
    for number, cell in enumerate(notebook.cells, 1):
        cell.id = f"cell-{number}"
        cell.metadata = nbformat.from_dict({"tags": cell.metadata.tags} if cell.metadata.tags else {})
        for output in cell.get("outputs", ()):
            if "data" in output:
                output.data = nbformat.from_dict({"text/plain": output.data["text/plain"]})
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for name in sys.argv[1:] or sorted(path.stem for path in TEMPLATES.glob("*.ipynb")):
        refresh(TEMPLATES / f"{name}.ipynb")
        print(f"Refreshed {name}.ipynb")
