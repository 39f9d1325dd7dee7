"""mctx's Gumbel search on `game.transition`, graded.

MANCALA_EXTRAS=mctx ./run python examples/mctx_gumbel.py lam_waladach --simulations 64

`evaluate` stands where your network would: it favours no move, and values the lead in counters.
"""

import jax
import mctx
import numpy as np
import typer

import mancala_env as me

ROWS = 128  # JAX compiles for each shape, so every search has this many roots.


def evaluate(game, states):
    """Policy logits [B, A] and the mover's value [B]."""
    observations, masks = game.observe(states)
    own, other = observations[:, game.observation_slices()["captured"]].T
    return np.float32(np.where(masks, 0, -1e9)), np.tanh(4 * (own - other))


class GumbelAgent(me.Agent):
    def __init__(self, game, simulations):
        super().__init__(game)
        self.name, self.simulations = f"mctx:simulations={simulations}", simulations
        self.search = jax.jit(self._search)

    def choose(self, states, rng):
        actions = []
        for start in range(0, len(states), ROWS):
            roots = np.resize(states[start : start + ROWS], (ROWS, states.shape[1]))
            key = jax.random.key(rng.integers(2**31))
            actions.append(self.search(key, roots, *evaluate(self.game, roots)).action)
        return np.concatenate(actions)[: len(states)]

    def _step(self, states, actions):
        # The discount is +1 after an extra move, -1 when the turn passes and 0 at the end. mctx's
        # own examples use -1 throughout, which would credit an extra move to the opponent.
        states, rewards, discount = self.game.transition(np.asarray(states), np.asarray(actions))
        return rewards, discount, *evaluate(self.game, states), states

    def _search(self, key, roots, logits, values):
        def recurrent(_parameters, _key, actions, states):
            shapes = (values, values, logits, values, states)
            reward, discount, prior, value, states = jax.pure_callback(
                self._step, shapes, states, actions
            )
            output = {"reward": reward, "discount": discount, "prior_logits": prior, "value": value}
            return mctx.RecurrentFnOutput(**output), states

        root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=roots)
        return mctx.gumbel_muzero_policy(
            (), key, root, recurrent, self.simulations, logits < 0, gumbel_scale=0.0
        )


def main(game: str, simulations: int = 64, limit: int = 1000):
    agent = GumbelAgent(me.load_game(game).single_round(), simulations)
    print(me.grade(agent, game, book="unseen", limit=limit))


if __name__ == "__main__":
    typer.run(main)
