"""What a table's own values show about its columns, where no codebook says."""
