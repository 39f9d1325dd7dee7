"""A budget for anybody's training loop, the file of its result, and comparisons over seeds."""
