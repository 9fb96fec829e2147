"""One package for each group of rows. `benchmarks/README.md` shows how to add one."""
