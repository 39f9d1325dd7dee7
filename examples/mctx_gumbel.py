"""mctx's Gumbel search on our pgx environment, graded.

MANCALA_EXTRAS=mctx ./run python examples/mctx_gumbel.py lam_waladach --simulations 64

`evaluate` stands where your network would: it favours no move, and values the lead in counters.
"""

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import typer

import mancala_env as me
from mancala_env.integrations import pgx

ROWS = 128  # JAX compiles for each shape, so every search has this many roots.


def evaluate(game, state):
    """Policy logits [B, A] and the mover's value [B]."""
    own, other = state.observation[:, game.observation_slices()["captured"]].T
    return jnp.where(state.legal_action_mask, 0, -1e9), jnp.tanh(4 * (own - other))


class GumbelAgent(me.Agent):
    def __init__(self, game, simulations):
        super().__init__(game)
        self.name, self.simulations = f"mctx:simulations={simulations}", simulations
        self.env, self.search = pgx.make(self.game), jax.jit(self._search)

    def choose(self, states, rng):
        actions = []
        for start in range(0, len(states), ROWS):
            roots = np.resize(states[start : start + ROWS], (ROWS, states.shape[1]))
            key = jax.random.key(rng.integers(2**31))
            actions.append(self.search(key, self.env.from_states(roots)).action)
        return np.concatenate(actions)[: len(states)]

    def _step(self, _parameters, _key, actions, state):
        after = jax.vmap(self.env.step)(state, actions)
        reward = after.rewards[jnp.arange(len(actions)), state.current_player]
        logits, value = evaluate(self.game, after)
        # The discount is +1 after an extra move, -1 when the turn passes and 0 at the end. mctx's
        # own examples use -1 throughout, which would credit an extra move to the opponent.
        output = {"reward": reward, "discount": after.discount, "prior_logits": logits}
        return mctx.RecurrentFnOutput(**output, value=value), after

    def _search(self, key, roots):
        logits, value = evaluate(self.game, roots)
        root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=roots)
        return mctx.gumbel_muzero_policy(
            (), key, root, self._step, self.simulations, logits < 0, gumbel_scale=0.0
        )


def main(game: str, simulations: int = 64, limit: int = 1000):
    print(me.grade(GumbelAgent(me.Task(game), simulations), game, limit=limit))


if __name__ == "__main__":
    typer.run(main)
