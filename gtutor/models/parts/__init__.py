"""What the models are built from, and share."""
