"""What is known of each card, merchant and device without labels."""
