"""`ocr models export`: a checkpoint to the GGUF files that llama.cpp reads."""
