"""Tables of responses and of looms."""
