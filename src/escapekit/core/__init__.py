"""What every part needs: errors, options, arrays, angles, compilation and threads."""
