"""The stdlib's main solvers in PyTorch, and the benchmarks that time loop beside them."""
