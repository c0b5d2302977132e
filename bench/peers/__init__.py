"""A PyTorch model for each family. Nothing in an iteration breaks a graph or waits for the host."""
