"""Results on earlier datasets: the shipped ones, a user's own, and their builder."""
