"""Float64 screening of candidate edits in batches."""
