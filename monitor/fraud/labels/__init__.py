"""Late labels: joining them to their events, and learning from them."""
