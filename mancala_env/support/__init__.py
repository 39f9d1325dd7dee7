"""Plumbing that knows nothing of games: errors, checks, files, the cache and progress bars."""
