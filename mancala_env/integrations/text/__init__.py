"""Language models: a position as a prompt, a reply as a move, and an exact reward for it.

A move is a letter, `a` being the mover's first hole. No model library is imported.
"""

from mancala_env.integrations.text.agent import as_agent
from mancala_env.integrations.text.prompts import PROMPT_VERSION, prompt
from mancala_env.integrations.text.replies import parse, reward

__all__ = ["PROMPT_VERSION", "as_agent", "parse", "prompt", "reward"]
