"""The whole paper, with its published figures beside the measured ones."""
