"""What every computation shares: compilation, threads, costs, limits, progress and files."""
