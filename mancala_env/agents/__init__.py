"""Players: baselines, users' own policies, and the learned agent."""
