"""Packs a bundle for an offline GPU host, and runs its checks and benchmarks there."""
