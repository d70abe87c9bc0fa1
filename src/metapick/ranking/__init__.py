"""From results on earlier datasets to an order of tests."""
