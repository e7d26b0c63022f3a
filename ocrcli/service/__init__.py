"""`ocr serve`: converts uploaded documents over HTTP, with one Converter for all requests."""
