"""Files and frames in, arrays out: the only place that tidies input."""
