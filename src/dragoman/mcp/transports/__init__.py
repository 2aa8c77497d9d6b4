"""What carries the bridge's messages."""
