"""What can be fitted, and the plain-array models that fitting gives."""
