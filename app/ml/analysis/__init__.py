"""How far a trained model can be trusted, and why it answers as it does."""
