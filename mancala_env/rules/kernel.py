"""A name that pickles of a `Game` from version 0.1 hold, as in saved Stable-Baselines3 models."""

from collections import namedtuple

Rules = namedtuple("Rules", "game max_rounds last_opening")
