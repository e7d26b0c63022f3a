"""An image and an instruction to the model's reply."""
