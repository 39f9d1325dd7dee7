"""Adapters for RL libraries. Each module but `preview` needs the extra of the same name."""
