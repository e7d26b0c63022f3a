"""The work behind `ocr extract`, `ocr doctor`, `ocr models export` and `ocr models verify`."""
