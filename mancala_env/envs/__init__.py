"""The games behind the interfaces that RL libraries expect."""
