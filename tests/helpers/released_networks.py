"""The class of a user's own behind the run and the checkpoint in `data/releases/07f7249`."""

from torch import nn


class Twins(nn.Module):
    """Two layers of one size, which only their names tell apart, and a buffer that learns."""

    def __init__(self, spec, width=6):
        super().__init__()
        self.stem, self.norm = nn.Linear(spec.inputs, width), nn.BatchNorm1d(width)
        self.first = nn.Linear(width, width)
        self.second = nn.Linear(width, width)
        self.policy, self.value = nn.Linear(width, spec.actions), nn.Linear(width, spec.values)

    def forward(self, inputs):
        hidden = self.second(self.first(self.norm(self.stem(inputs))).tanh()).tanh()
        return self.policy(hidden), self.value(hidden)
