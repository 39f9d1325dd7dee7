"""A game between a person and an agent, in the terminal or the browser."""
