"""The kinds of decision model. `decisions.models` lists the built-in ones."""
