"""`loop trace` and `loop report`. docs/analysis.md is the guide."""
