"""Reads through OpenAI-compatible servers. Nothing here imports torch.

`pool` finds out what the servers serve, and `reader` is the Reader over them. For each image, `dispatch`
picks a server, `request` builds the request, `client` sends it, and `reply` collects the streamed answer.
"""
