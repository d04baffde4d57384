"""Language models behind an OpenAI-compatible server: the client, what may be sent, and the jobs that use it."""
