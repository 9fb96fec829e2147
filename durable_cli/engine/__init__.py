"""The live side: the commit loop, the runs in memory, and the running of steps."""
