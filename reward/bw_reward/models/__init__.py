"""Judges that ask language models, over any OpenAI-style chat endpoint."""
