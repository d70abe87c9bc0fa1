"""The budgeted search for tables, and its ensemble."""
