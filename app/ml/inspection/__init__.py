"""Looking into a trained model: reports, explanations and evaluations."""
