"""The provider APIs. Transcript codecs reuse their block mappings."""
