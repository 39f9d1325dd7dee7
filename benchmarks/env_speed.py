"""Environment steps a second on one core, observation and mask included, beside the peers.

    MANCALA_EXTRAS=peers ./run python benchmarks/env_speed.py

Every environment replays random legal moves recorded beforehand, so choosing them is not timed,
and restarts its finished games.
"""

import os
import tracemalloc

import gymnasium
import numpy as np
import pettingzoo

import mancala_env as me
from common import GAMES, print_table, rates, use_one_core

SIZE = 1024
RNG = np.random.default_rng(0)


def sample(masks):
    return np.argmax(masks * (1 + RNG.random(np.shape(masks))), axis=-1)


def replayed(reset, step, steps):
    """A job that replays `steps` steps. `reset` and `step` return the masks."""
    masks, actions = reset(), []
    for _ in range(steps):
        actions.append(sample(masks))
        masks = step(actions[-1])

    def job():
        reset()
        for action in actions:
            step(action)
        return steps * np.size(actions[0])

    return job


def our_batch(game, size=SIZE, **options):
    batch = me.make_batch(game, size, **options)
    steps = min(max(500_000 // size, 20), 20_000)
    return replayed(
        lambda: batch.reset(seed=0).action_mask, lambda a: batch.step(a).action_mask, steps
    )


def our_vector(game):
    envs = gymnasium.make_vec(
        f"mancala/{game.title().replace('_', '')}-v0", SIZE, opponent="random"
    )
    return replayed(
        lambda: envs.reset(seed=0)[-1]["action_mask"],
        lambda a: envs.step(a)[-1]["action_mask"],
        1000,
    )


def aec(env, moves):
    def play(choose):
        done = 0
        while done < moves:
            env.reset()
            for _ in env.agent_iter():
                observation, _, terminated, _, _ = env.last()
                env.step(None if terminated else choose(observation))
                done += not terminated
        return done

    actions = []
    play(lambda seen: actions.append(int(sample(seen["action_mask"]))) or actions[-1])
    return lambda: play(lambda _, replay=iter(actions): next(replay))  # noqa: B008


def pgx_batch():
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env, keys = pgx.make("connect_four"), jax.random.split(jax.random.key(0), SIZE)
    init, advance = jax.jit(jax.vmap(env.init)), jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    state, actions = init(keys), []
    for _ in range(500):
        actions.append(jax.numpy.asarray(sample(np.asarray(state.legal_action_mask))))
        state = advance(state, actions[-1], keys)

    def job():
        state = init(keys)
        for action in actions:
            state = advance(state, action, keys)
        jax.block_until_ready(state)
        return len(actions) * SIZE

    return job


def open_spiel(name):
    import pyspiel

    game, states = pyspiel.load_game(name), [None]

    def reset():
        states[0] = game.new_initial_state()
        return look()

    def look():
        np.asarray(states[0].observation_tensor(), np.float32)
        return np.asarray(states[0].legal_actions_mask(), np.int8)

    def step(action):
        states[0].apply_action(action)
        return reset() if states[0].is_terminal() else look()

    return replayed(reset, step, 50_000)


def bytes_per_game(game, size):
    tracemalloc.start()
    batch = me.make_batch(game, size)
    tracemalloc.reset_peak()  # It has asked for memory to see that there is enough.
    batch.step(batch.reset().action_mask.argmax(axis=1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak // size


def main():
    cores = use_one_core()
    pgx, oware, zoo = "pgx, connect_four", "OpenSpiel, oware", "PettingZoo, connect_four"
    jobs = {pgx: pgx_batch(), oware: open_spiel("oware")}
    jobs[zoo] = aec(pettingzoo.make("aec", "classic/connect_four-v3"), 3000)
    for game in GAMES:
        jobs["make_batch", game], jobs["make_vec", game] = our_batch(game), our_vector(game)
        jobs["make", game] = aec(me.make(game), 20_000)
        for observation in ("one_hot", "preview"):
            jobs[f"make_batch, {observation}", game] = our_batch(game, observation=observation)
    jobs |= {"kalah": our_batch("kalah"), "mancala": open_spiel("mancala")}
    rate = rates(jobs)

    def row(ours, peer):
        speeds = (f"{rate[ours, g]:,.0f} ({rate[ours, g] / rate[peer]:.2f}x)" for g in GAMES)
        return ours, peer, f"{rate[peer]:,.0f}", *speeds

    beside_pgx = ("make_batch", "make_batch, one_hot", "make_batch, preview", "make_vec")
    rows = [*(row(ours, pgx) for ours in beside_pgx), row("make_batch", oware), row("make", zoo)]
    print_table(("ours", "peer", "peer's steps/s", *GAMES), rows)
    ours, theirs = rate["kalah"], rate["mancala"]
    print(f"\nKalah: {ours:,.0f}, {ours / theirs:.1f}x OpenSpiel's mancala ({theirs:,.0f})")

    os.sched_setaffinity(0, cores)
    rows = []
    for size in (1, 10, 100, 1000, 10_000, 100_000):
        rate = rates(
            {(g, n): our_batch(g, size, threads=n) for g in GAMES for n in (1, 2)}, rounds=3
        )
        memory = " / ".join(str(bytes_per_game(game, size)) for game in GAMES)
        rows.append((f"{size:,}", *(f"{value / 1e6:.1f}" for value in rate.values()), memory))
    headings = [f"{game}, {n} thread(s), M steps/s" for game in GAMES for n in (1, 2)]
    print_table(("games", *headings, "peak bytes a game"), rows)


if __name__ == "__main__":
    main()
