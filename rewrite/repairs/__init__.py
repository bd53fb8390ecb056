"""From a fault and an intent to codemod calls."""
