"""What seeded environments show on every system. As a script, it checks this one."""

import platform
import sys
import zlib

import numpy as np

import mancala_env as me

EXPECTED = {"french_wari": 2853150743, "lam_waladach": 2042503642, "kalah": 283702684}


def of_a_seeded_batch(name):
    batch = me.make_batch(name, 400, seed=1, start="dealt", opening_moves=2, observation="preview")
    step, found = batch.reset(), 0
    for number in range(80):
        step = batch.step((step.action_mask * np.roll(step.action_mask[0] + 1, number)).argmax(1))
        for array in (step.observation, step.action_mask, step.rewards, step.final_states):
            found = zlib.crc32(array.tobytes(), found)
    return found


if __name__ == "__main__":
    for game in sys.argv[1:] or EXPECTED:
        assert of_a_seeded_batch(game) == EXPECTED[game], game
        print(
            f"{game} is as expected on {sys.platform} {platform.machine()}, NumPy {np.__version__}"
        )
