"""Running a workflow on given folds under a deadline."""
