"""The network and the PPO of ppo_self_play.py in plain JAX, games and all inside one jitted scan.

MANCALA_EXTRAS=pgx ./run python examples/jax_ppo.py lam_waladach --seed 1
"""

from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import typer

import mancala_env as me
from mancala_env.integrations import pgx

GAMES, HORIZON, WIDTH, MOVE_WIDTH = 1024, 8, 128, 16
LEARNING_RATE, LAMBDA, CLIP, ENTROPY = 0.01, 0.5, 0.2, 0.01
REWARD_SCALE = 6  # A counter pays 1/48, which is small beside a new network's values.


def board_of(task):
    parts = task.game.observation_slices(task.observation)
    return slice(parts["hole_levels"].start, parts["on_own_side"].stop)


def new_weights(task, rng):
    inputs, outputs = board_of(task).stop - board_of(task).start, task.game.holes_per_row
    layers = {"trunk": (inputs, WIDTH), "moves": (WIDTH, outputs * MOVE_WIDTH), "value": (WIDTH,)}
    weights = {
        "preview": rng.normal(0, 0.2, (8, MOVE_WIDTH)),
        "score": rng.normal(0, 0.1, MOVE_WIDTH),
    }
    for name, shape in layers.items():
        weights[name] = rng.uniform(-1, 1, shape) / shape[0] ** 0.5
        weights[f"{name}_bias"] = rng.uniform(-1, 1, shape[1:]) / shape[0] ** 0.5
    return jax.tree.map(jnp.float32, weights)


def policy_and_value(task, weights, seen, mask):
    """The log of the chance of each of the mover's holes [B, H], and the mover's value [B]."""
    holes, first = task.game.holes_per_row, task.game.observation_slices("preview")["moves"].start
    board = jax.nn.relu(seen[:, board_of(task)] @ weights["trunk"] + weights["trunk_bias"])
    moves = (board @ weights["moves"] + weights["moves_bias"]).reshape(-1, MOVE_WIDTH)
    moves += seen[:, first : first + 8 * holes].reshape(-1, 8) @ weights["preview"]
    scores = (jax.nn.relu(moves) @ weights["score"]).reshape(-1, holes)
    policy = jax.nn.log_softmax(jnp.where(mask[:, :holes], scores, -1e9))
    return policy, board @ weights["value"] + weights["value_bias"]


def play(network, env, weights, state, key):
    """HORIZON moves in every game. Returns the last state, and the arguments of `loss` for each."""

    def move(state, key):
        seen = state.observation, state.legal_action_mask
        policy, value = network(weights, *seen)
        action, games = jax.random.categorical(key, policy), jnp.arange(GAMES)
        after = jax.vmap(env.step)(state, action)
        reward = REWARD_SCALE * after.rewards[games, state.current_player]
        return after, ((*seen, action, policy[games, action]), (value, reward, after.discount))

    def look_back(later, step):
        # Values are the mover's, and the discount gives the next one the right sign.
        (advantage, next_value), (value, reward, discount) = later, step
        target = reward + discount * (next_value + LAMBDA * advantage)
        return (target - value, value), (target - value, target)

    state, (chosen, steps) = jax.lax.scan(move, state, jax.random.split(key, HORIZON))
    last = jnp.zeros(GAMES), network(weights, state.observation, state.legal_action_mask)[1]
    return state, (*chosen, *jax.lax.scan(look_back, last, steps, reverse=True)[1])


def loss(weights, network, seen, mask, action, old, advantage, target):
    policy, value = network(weights, seen, mask)
    ratio = jnp.exp(policy[jnp.arange(GAMES), action] - old)
    advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
    gain = jnp.minimum(ratio * advantage, ratio.clip(1 - CLIP, 1 + CLIP) * advantage)
    entropy = -(jnp.exp(policy) * policy).sum(1)
    return ((value - target) ** 2 - gain - ENTROPY * entropy).mean()


def direction(name, mean, square, count):
    """Muon for the two large matrices, and Adam for the rest."""
    if name not in ("trunk", "moves"):
        return mean / (1 - 0.9**count) / (jnp.sqrt(square / (1 - 0.99**count)) + 1e-8)
    update = mean.T / (jnp.linalg.norm(mean) + 1e-7)
    for _ in range(5):  # Brings every singular value near to 1.
        gram = update @ update.T
        update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
    return 0.4 * max(mean.shape) ** 0.5 * update.T


def train(trial, rounds):
    env, network = pgx.make(trial.task, restarts=True), partial(policy_and_value, trial.task)

    def learn(learner, batch):
        weights, means, squares, count = learner
        gradients = jax.grad(loss)(weights, network, *batch)
        means = jax.tree.map(lambda mean, g: 0.9 * mean + 0.1 * g, means, gradients)
        squares = jax.tree.map(lambda square, g: 0.99 * square + 0.01 * g**2, squares, gradients)
        rate = LEARNING_RATE * (1 - count / (rounds * HORIZON))
        changes = {name: direction(name, means[name], squares[name], count + 1) for name in means}
        weights = jax.tree.map(lambda weight, change: weight - rate * change, weights, changes)
        return (weights, means, squares, count + 1), None

    def play_and_learn(carried, key):
        (learner, state), (playing, shuffling) = carried, jax.random.split(key)
        state, batches = play(network, env, learner[0], state, playing)
        order = jax.random.permutation(shuffling, HORIZON)  # A batch is one move from each game.
        learner, _ = jax.lax.scan(
            lambda now, at: learn(now, [b[at] for b in batches]), learner, order
        )
        return (learner, state), None

    weights = new_weights(trial.task, np.random.default_rng(trial.seed))
    keys, zeros = (
        jax.random.split(jax.random.key(trial.seed), GAMES + rounds),
        jax.tree.map(jnp.zeros_like, weights),
    )
    start = (weights, zeros, zeros, 0), jax.vmap(env.init)(keys[:GAMES])
    ((weights, *_), _), _ = jax.jit(partial(jax.lax.scan, play_and_learn))(start, keys[GAMES:])
    return partial(network, weights)


def main(game: str, steps: int = 2_000_000, seed: int = 0, out: Path = Path("runs/results")):
    with me.Trial("jax-ppo", game, steps=steps, seed=seed, out=out) as trial:
        network = jax.jit(train(trial, rounds=-(-steps // (GAMES * HORIZON))))

        def ppo(seen, mask):
            # JAX compiles for each shape, so every batch is given the same.
            padded = (np.resize(part, (GAMES, part.shape[1])) for part in (seen, mask))
            return np.argmax(np.asarray(network(*padded)[0]), axis=1)[: len(seen)]

        trial.finish(me.as_agent(ppo, trial.task, batched=True))


if __name__ == "__main__":
    typer.run(main)
