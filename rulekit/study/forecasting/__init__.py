"""What the forecast command and the forecast parts share: models, benchmarks and scores."""
