"""What every transformation needs: reading, building and replacing nodes."""
