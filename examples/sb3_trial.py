from sb3_contrib import MaskablePPO

import mancala_env as me
from mancala_env.integrations.sb3 import MancalaVecEnv

PPO = {"learning_rate": 1e-3, "n_steps": 16, "batch_size": 1024, "n_epochs": 2, "gae_lambda": 0.5}


def policy(seen, mask):
    return model.predict(seen, action_masks=mask, deterministic=True)[0]


for seed in range(3):
    with me.Trial("sb3", "french_wari", track="steps", seed=seed, config=PPO) as trial:
        envs = MancalaVecEnv(trial.game, 256, start="dealt", observation="preview", reward="dense")
        model = MaskablePPO("MlpPolicy", envs, seed=seed, **PPO)
        agent = me.as_agent(policy, trial.game, batched=True, observation="preview")
        envs.set_opponent(agent)  # Self-play. The opponent's moves count too.
        while not trial.spent:
            model.learn(8192, reset_num_timesteps=False)
            trial.report(agent)
        trial.finish(agent)
print(me.compare(["results"]))
