"""The chat of Visual Studio Code, with GitHub Copilot."""
