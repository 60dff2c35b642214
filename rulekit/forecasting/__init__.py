"""Monthly forecasts of diagnosis, in TADPOLE's format."""
