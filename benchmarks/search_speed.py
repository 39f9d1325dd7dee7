"""Both tree searches beside their peers, on one core.

MANCALA_EXTRAS=peers ./run python benchmarks/search_speed.py
"""

import itertools
import statistics
import time

import numpy as np

import mancala_env as me
from common import GAMES, print_table, rates, use_one_core

ROLLOUTS, SIZE, BUDGET = 2000, 1024, 32
WIDTH = 128  # Of three hidden layers, in our network and in the peer's.


def our_rollouts():
    agent = me.make_agent("mcts", "french_wari", simulations=ROLLOUTS, seed=0)
    return lambda: ROLLOUTS * len(agent.act_batch([agent.game.initial()] * 20))


def open_spiel_rollouts():
    import pyspiel

    game = pyspiel.load_game("oware")
    bot = pyspiel.MCTSBot(
        game, pyspiel.RandomRolloutEvaluator(1, 0), 2**0.5, ROLLOUTS, 1000, False, 0, False
    )
    return lambda: ROLLOUTS * len([bot.step(game.new_initial_state()) for _ in range(3)])


def our_search(name, observation, precision, tree_shares):
    """Gumbel search, as in self-play. Only simulations that reach the network are counted.

    Each search adds to `tree_shares` the share of its time that it spent outside the network.
    """
    import torch

    from mancala_env.networks.design import Design
    from mancala_env.networks.model import Model
    from mancala_env.rules.packing import pack
    from mancala_env.search import gumbel

    game = me.load_game(name).single_round()
    design = Design({"width": WIDTH, "blocks": 1, "pattern_width": 0}, "alphazero", observation)
    torch.manual_seed(0)
    model = Model(design.spec(game), design.build(game).to(getattr(torch, precision)))
    batch = me.make_batch(game, SIZE, seed=0, opening_moves=2)
    batch.reset()
    roots, rng = pack(game.rules, batch.states), np.random.default_rng(0)

    def job():
        model.network_evals = 0
        noise = rng.gumbel(size=(SIZE, game.num_actions)).astype(np.float32)
        started, scoring = time.perf_counter(), []

        def score(packed):
            before, scores = time.perf_counter(), model.score(packed)
            scoring.append(time.perf_counter() - before)
            return scores

        with model.searching():
            gumbel.search(game.rules, score, roots, BUDGET + 1, noise)
        tree_shares.append(1 - sum(scoring) / (time.perf_counter() - started))
        return model.network_evals

    return job, sum(weight.numel() for weight in model.network.parameters())


def mctx_search(precision, env):
    import jax
    import jax.numpy as jnp
    import mctx

    rng, inputs = np.random.default_rng(0), np.prod(env.observation_shape)
    sizes = itertools.pairwise((inputs, WIDTH, WIDTH, WIDTH, env.num_actions + 1))
    weights = [jnp.asarray(rng.normal(0, 0.1, size), precision) for size in sizes]

    def network(weights, state):
        hidden = state.observation.reshape(SIZE, -1).astype(precision)
        for matrix in weights[:-1]:
            hidden = jax.nn.relu(hidden @ matrix)
        out = (hidden @ weights[-1]).astype(jnp.float32)
        return jnp.where(state.legal_action_mask, out[:, :-1], -1e9), jnp.tanh(out[:, -1])

    def expand(weights, _, action, state):
        mover, state = state.current_player, jax.vmap(env.step)(state, action)
        logits, value = network(weights, state)
        reward, discount = (
            state.rewards[jnp.arange(SIZE), mover],
            getattr(state, "discount", jnp.where(state.terminated, 0.0, -1)),
        )
        return mctx.RecurrentFnOutput(
            reward=reward, discount=discount, prior_logits=logits, value=value
        ), state

    @jax.jit
    def search(weights, key, state):
        logits, value = network(weights, state)
        root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=state)
        illegal = ~state.legal_action_mask
        return mctx.gumbel_muzero_policy(weights, key, root, expand, BUDGET, illegal).action

    key = jax.random.key(0)
    state = jax.vmap(env.init)(jax.random.split(key, SIZE))

    def job():
        return len(search(weights, key, state).block_until_ready()) * (BUDGET + 1)

    return job, sum(matrix.size for matrix in weights)


def main():
    use_one_core()
    import pgx

    def compare(name, ours, theirs):
        rate = rates({"ours": ours, "theirs": theirs})
        ours, theirs = rate.values()
        return name, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}x"

    rollouts = our_rollouts(), open_spiel_rollouts()
    rows = [(*compare("mcts, french_wari / MCTSBot, oware", *rollouts), "")]
    for precision in ("float32", "bfloat16"):
        peer, theirs = mctx_search(precision, pgx.make("connect_four"))
        for game, observation in itertools.product(GAMES, ("counts", "one_hot")):
            job, ours = our_search(game, observation, precision, shares := [])
            name = f"{precision}, {game}, {observation}, {ours:,} weights / mctx, {theirs:,}"
            rows.append((*compare(name, job, peer), f"{statistics.median(shares):.0%}"))
    print_table(("ours / peer", "ours a second", "peer's", "ratio", "our time in the tree"), rows)


if __name__ == "__main__":
    main()
