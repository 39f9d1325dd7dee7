"""Exact values of a round: endgame tables, and a search that ends in them."""
