"""What every reader shares: opening a file, and cutting its text into lines, cells or statements."""
