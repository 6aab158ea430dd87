"""Questions about a `Result` that go beyond its values."""
