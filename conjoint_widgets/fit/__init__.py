"""Estimators: pooled logit, latent class and hierarchical Bayes."""
