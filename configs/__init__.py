"""Model cards and presets, installed as `ocrcli.configs`."""
