"""Real programs as judges. Each subpackage is a suite, with an `install()` for what it runs."""
