"""Networks, recipes, evaluation, model files and the live estimator."""
