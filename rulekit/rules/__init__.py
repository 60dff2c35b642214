"""Rules as values, and the learners that find them."""
