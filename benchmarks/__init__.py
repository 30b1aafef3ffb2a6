"""Speed as ratios to floors measured in the same run, memory and accuracy: `python -m benchmarks`."""
