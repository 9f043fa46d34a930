"""Studies that the user's own code runs: any experiment that is replicated over seeds."""
