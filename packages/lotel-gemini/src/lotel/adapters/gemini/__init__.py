"""Record what Gemini CLI does."""
