"""What every codec is made of: field tables, input sources and the `Codec` base."""
