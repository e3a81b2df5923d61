"""What people read: the status in words, and the HTML reports."""
