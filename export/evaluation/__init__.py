"""Compare recipes on the files that would ship, and show the outcome."""
