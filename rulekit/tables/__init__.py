"""Files become columns of cells. Nothing here knows of dementia."""
