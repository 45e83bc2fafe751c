"""What every computation shares: compilation, threads, limits, progress and optional imports."""
