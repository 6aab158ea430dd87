"""Archives for evaluation servers: writing one, and finding what would waste an upload."""
