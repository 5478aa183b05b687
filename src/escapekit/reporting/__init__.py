"""What every analysis returns, its page, and the style of its figures."""
