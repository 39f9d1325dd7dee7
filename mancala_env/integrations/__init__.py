"""Adapters for RL libraries. Each but `preview` and `text` needs the extra of the same name."""
