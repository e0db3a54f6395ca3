"""What a run may still spend, and which agents it may use."""
