"""Text and pictures, drawn from positions and traces."""
