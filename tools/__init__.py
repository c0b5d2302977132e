"""Scripts that write the generated pages of the manual, and fuzz the compiler."""
