"""Our pgx environment on one core, beside pgx's connect_four and beside `make_batch`.

    MANCALA_EXTRAS=peers ./run python benchmarks/jax_speed.py

Each scan replays legal moves that were recorded beforehand, restarts its finished games, and
returns its last state. Both of mctx's searches have the same network, but for its first layer.
"""

import numpy as np

from common import GAMES, print_table, rates, use_one_core
from env_speed import our_batch, sample
from search_speed import mctx_search

STEPS = 100


def scanned(init, step, size):
    import jax

    keys = jax.random.split(jax.random.key(0), size)
    first, step, actions = jax.jit(jax.vmap(init))(keys), jax.jit(jax.vmap(step)), []
    state = first
    for _ in range(STEPS):
        actions.append(sample(np.asarray(state.legal_action_mask)).astype(np.int32))
        state = step(state, actions[-1], keys)
    scan = jax.jit(lambda *given: jax.lax.scan(lambda s, a: (step(s, a, keys), None), *given))
    actions = jax.numpy.asarray(np.array(actions))

    def job():
        for _ in range(repeats := 4096 // size):
            jax.block_until_ready(scan(first, actions))
        return repeats * STEPS * size

    return job


def main():
    use_one_core()
    import pgx
    from pgx.experimental import auto_reset

    from mancala_env.integrations.pgx import make

    def ours(game, size, **settings):
        env = make(game, restarts=True, **settings)
        return scanned(env.init, env.step, size)

    peer = pgx.make("connect_four")
    theirs = {n: scanned(peer.init, auto_reset(peer.step, peer.init), n) for n in (1024, 64)}
    their_search, rows = mctx_search("float32", peer)[0], {}
    for game in GAMES:
        pairs = {
            "1,024 games / pgx": (ours(game, 1024), theirs[1024]),
            "64 games / pgx": (ours(game, 64), theirs[64]),
            "preview / make_batch": (
                ours(game, 1024, observation="preview"),
                our_batch(game, observation="preview"),
            ),
            "mctx / mctx on pgx": (mctx_search("float32", make(game))[0], their_search),
        }
        for name, pair in pairs.items():
            own, other = rates(dict(enumerate(pair)), rounds=7).values()
            rows.setdefault(name, []).append(f"{own:,.0f} ({own / other:.2f}x)")
    print_table(("a second", *GAMES), ((name, *cells) for name, cells in rows.items()))


if __name__ == "__main__":
    main()
