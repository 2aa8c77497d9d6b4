"""Coverage-guided fuzzing of each parser, with atheris. Run `python -m fuzz --help`."""
