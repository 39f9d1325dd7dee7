"""Both tree searches beside their peers, on one core.

MANCALA_EXTRAS=peers ./run python benchmarks/search_speed.py
"""

import itertools

import numpy as np

import mancala_env as me
from common import GAMES, print_table, rates, use_one_core

ROLLOUTS, SIZE, BUDGET = 2000, 1024, 32
# Both networks have three hidden layers. The peer's input is narrower, so its layers are wider:
# it has 66,000 weights to our 72,000 (French Wari) and 79,000 (Lam Waladach).
WIDTH, PEER_WIDTH = 128, 160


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


def our_search(name, precision):
    import torch

    from mancala_env.agents.checkpoint import Checkpoint
    from mancala_env.agents.learned import LearnedAgent
    from mancala_env.agents.network import Network

    game = me.load_game(name).single_round()
    torch.manual_seed(0)
    network = Network(game, WIDTH, 1, 0).to(getattr(torch, precision))
    agent = LearnedAgent(game, Checkpoint(game, network, 0.0), simulations=BUDGET)
    batch = me.make_batch(game, SIZE, seed=0, opening_moves=2)
    batch.reset()
    scored = []
    network.register_forward_hook(
        lambda _, inputs, __: scored.append(inputs[0].any(1).sum().item())
    )
    agent.choose(batch.states, agent.rng)
    network._forward_hooks.clear()
    return lambda: len(agent.choose(batch.states, agent.rng)) and sum(scored)


def mctx_search(precision):
    import jax
    import jax.numpy as jnp
    import mctx
    import pgx

    env, rng, dtype = pgx.make("connect_four"), np.random.default_rng(0), getattr(jnp, precision)
    sizes = itertools.pairwise((84, PEER_WIDTH, PEER_WIDTH, PEER_WIDTH, 8))
    weights = [jnp.asarray(rng.normal(0, 0.1, size), dtype) for size in sizes]

    def network(weights, state):
        hidden = state.observation.reshape(SIZE, -1).astype(dtype)
        for matrix in weights[:-1]:
            hidden = jax.nn.relu(hidden @ matrix)
        out = (hidden @ weights[-1]).astype(jnp.float32)
        return jnp.where(state.legal_action_mask, out[:, :7], -1e9), jnp.tanh(out[:, 7])

    def expand(weights, _, action, state):
        mover, state = state.current_player, jax.vmap(env.step)(state, action)
        logits, value = network(weights, state)
        reward, discount = (
            state.rewards[jnp.arange(SIZE), mover],
            jnp.where(state.terminated, 0.0, -1),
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
    return lambda: len(search(weights, key, state).block_until_ready()) * (BUDGET + 1)


def main():
    use_one_core()
    pairs = {"mcts, french_wari / MCTSBot, oware": (our_rollouts(), open_spiel_rollouts())}
    for precision in ("float32", "bfloat16"):
        peer = mctx_search(precision)
        for game in GAMES:
            pairs[f"network search, {game} / mctx, {precision}"] = our_search(game, precision), peer
    measured = {name: rates(dict(enumerate(jobs))) for name, jobs in pairs.items()}
    print_table(
        ("ours / peer", "ours a second", "peer's", "ratio"),
        (
            (name, f"{r[0]:,.0f}", f"{r[1]:,.0f}", f"{r[0] / r[1]:.1f}x")
            for name, r in measured.items()
        ),
    )


if __name__ == "__main__":
    main()
