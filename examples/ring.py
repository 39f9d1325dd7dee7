"""A network of one's own: convolutions round the ring of holes. docs/your_idea.md trains it."""

from torch import nn


class Ring(nn.Module):
    def __init__(self, spec, channels=32):
        super().__init__()
        self.holes = spec.game.observation_slices(spec.input)["hole_levels"]
        self.around = nn.Sequential(
            nn.Conv1d(12, channels, 5, padding=2, padding_mode="circular"),
            nn.ReLU(),
            nn.Flatten(),
            nn.LazyLinear(128),
        )
        self.rest = nn.Linear(spec.inputs, 128)
        self.policy, self.value = nn.Linear(128, spec.actions), nn.Linear(128, spec.values)

    def forward(self, inputs):
        ring = inputs[:, self.holes].unflatten(1, (-1, 12)).transpose(1, 2)  # [B, 12 levels, holes]
        hidden = (self.around(ring) + self.rest(inputs)).relu()
        return self.policy(hidden), self.value(hidden)
