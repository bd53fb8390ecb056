"""What the frameworks' functions do to the state of a run."""
