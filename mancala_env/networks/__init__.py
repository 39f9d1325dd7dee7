"""What a network sees, the built-in one and a user's, checkpoints and devices."""
