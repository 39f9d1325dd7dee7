"""Stock networks and `PreviewNetwork` inside each library. `./run test` skips these.

MANCALA_EXTRAS=sb3,torchrl,tianshou,rllib ./run test tests/recipes/test_networks.py
"""

import copy

import pytest
import torch

import mancala_env as me
from mancala_env.integrations.preview import PreviewNetwork, masked


def assert_trained(before, network):
    pairs = zip(before.parameters(), network.parameters(), strict=True)
    unchanged = [torch.equal(*pair) for pair in pairs]
    assert not unchanged[0]
    assert sum(unchanged) <= 1  # A bias shared by all logits has no gradient.
    match = me.evaluate(network.as_agent(), network.game, "random", games=20).matches[0]
    assert match.forfeits == 0


def test_sb3_plays_the_same_moves_after_export(game):
    from sb3_contrib import MaskablePPO

    from mancala_env.integrations.sb3 import MancalaVecEnv

    envs = MancalaVecEnv(game, 32, observation="preview", illegal="raise")
    policy = MaskablePPO("MlpPolicy", envs, n_steps=8, seed=0, device="cpu").learn(256).policy
    step = me.make_batch(game, 500, seed=0, opening_moves=8, observation="preview").reset()
    seen = torch.from_numpy(step.observation)
    actor = torch.nn.Sequential(policy.mlp_extractor.policy_net, policy.action_net)
    exported = torch.export.export(actor, (torch.zeros_like(seen),)).module()
    moves, _ = policy.predict(step.observation, action_masks=step.action_mask, deterministic=True)
    assert masked(exported(seen), step.action_mask).argmax(-1).tolist() == moves.tolist()


def test_sb3_trains_a_preview_policy_unless_observations_are_normalised(game, tmp_path):
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.vec_env import VecNormalize

    from mancala_env.integrations.sb3 import MancalaVecEnv, PreviewPolicy

    def new_model(**normalise):
        envs = VecNormalize(MancalaVecEnv(game, 32, illegal="raise"), **normalise)
        return MaskablePPO(PreviewPolicy, envs, policy_kwargs={"game": game.name}, n_steps=8)

    with pytest.raises(me.InvalidArgumentError, match="norm_obs=False"):
        new_model().learn(256)
    model = new_model(norm_obs=False)
    before = copy.deepcopy(model.policy.network)
    model.learn(512).save(tmp_path / "model")
    loaded = MaskablePPO.load(tmp_path / "model").policy.network
    torch.testing.assert_close(loaded.state_dict(), model.policy.network.state_dict())
    assert_trained(before, loaded)


@pytest.mark.filterwarnings("ignore:An illegal action")
def test_torchrls_gae_needs_vmap_off_for_a_preview_network(wari):
    from tensordict.nn import TensorDictModule
    from torchrl.envs import GymEnv
    from torchrl.objectives.value import GAE

    class Critic(PreviewNetwork):
        def forward(self, observation):
            return super().forward(observation)[1].unsqueeze(-1)

    env = GymEnv("mancala/FrenchWari-v0", categorical_action_encoding=True, seat="first")
    steps = env.rollout(1)
    critic = TensorDictModule(Critic(wari), ["observation"], ["state_value"])
    settings = {"gamma": 0.9, "lmbda": 0.5, "value_network": critic}
    with pytest.raises(me.InvalidArgumentError, match="deactivate_vmap=True"):
        GAE(**settings)(steps.clone())
    assert GAE(**settings, deactivate_vmap=True)(steps)["advantage"].isfinite().all()


@pytest.mark.filterwarnings("ignore:An illegal action")  # RLlib's check ignores masks.
def test_rllib_trains_a_preview_module(game):
    import ray
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module import MultiRLModuleSpec, RLModuleSpec

    from mancala_env.integrations.rllib import MancalaMultiAgentEnv, PreviewModule

    module = RLModuleSpec(PreviewModule, model_config={"game": game.name})
    config = (
        PPOConfig()
        .environment(MancalaMultiAgentEnv, env_config={"game": game, "reward": "dense"})
        .env_runners(num_env_runners=0, num_envs_per_env_runner=4)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=MultiRLModuleSpec(rl_module_specs={"shared": module}))
        .training(train_batch_size_per_learner=512, num_epochs=2)
    )
    with ray.init(num_cpus=1, include_dashboard=False):
        algorithm = config.build_algo()
        before = copy.deepcopy(algorithm.get_module("shared").network)
        algorithm.train()
        assert_trained(before, algorithm.get_module("shared").network)
        algorithm.stop()
