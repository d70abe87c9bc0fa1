"""Thin commands. Each imports the library inside its function, so that help starts at once."""
