"""The `mancala` command. It parses, calls and prints; the work is done elsewhere."""
