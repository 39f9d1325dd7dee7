"""The rules of both games: a compiled kernel, and the checked interface to it."""
