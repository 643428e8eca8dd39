"""Late labels: finding the events that they are about, and learning from them."""
