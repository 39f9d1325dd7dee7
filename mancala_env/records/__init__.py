"""A game's record, the solver's review of it, and the viewer's data."""
