"""Recognition of images and scanned pages: Tesseract for prose, a model for formulas."""
