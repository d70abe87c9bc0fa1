"""Measures on arrays, their relations and their summaries."""
