"""Who fled, when and how: escapes found and measured in tracks."""
