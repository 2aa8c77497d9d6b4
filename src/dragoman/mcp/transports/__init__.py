"""What carries the bridge's messages: standard streams or HTTP, towards either side."""
