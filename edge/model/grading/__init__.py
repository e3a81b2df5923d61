"""From windows to a grade: pools vote, and the votes add up. One path for files and sensors."""
