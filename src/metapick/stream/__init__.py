"""Choosing among learners while a stream drifts."""
