"""The vocabulary of program checks that families share. `core` says what a check is."""
