"""Judging a policy: games against others, ratings, and exact measures."""
