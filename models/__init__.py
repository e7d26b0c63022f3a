"""The networks, installed as `ocrcli.models`: shared parts, and one module a model family."""
