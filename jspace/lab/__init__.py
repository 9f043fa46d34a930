"""The arithmetic lab: train small transformers, then test a candidate causal subspace."""
