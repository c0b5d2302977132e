"""SFPRM in PyTorch, and the benchmark that times loop beside it."""
