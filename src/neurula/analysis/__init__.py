"""Lesions, plots, reports and export."""
