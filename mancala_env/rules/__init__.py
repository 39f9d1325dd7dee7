"""The checked Python interface to the games."""
