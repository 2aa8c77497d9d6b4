"""The full-screen picker. Only these modules import the terminal library."""
