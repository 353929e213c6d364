"""Editors and live estimators for JupyterLab."""
