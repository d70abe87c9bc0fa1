"""The groups of measurements behind benchmarks/speed.py. Each yields `Timing`s."""
