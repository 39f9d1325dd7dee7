"""Finding the mistakes in a game of the user's own."""
