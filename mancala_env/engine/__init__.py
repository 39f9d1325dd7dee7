"""Compiled sowing, for any game that `Rules` describes. Nothing here checks its arguments."""
