"""Model cards, installed as `ocrcli.configs`."""
