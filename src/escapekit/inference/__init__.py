"""What the model families share: users' functions, resampling, intervals and ranking."""
