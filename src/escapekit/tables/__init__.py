"""The table reader, and the folders that runs write."""
