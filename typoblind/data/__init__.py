"""From corpora to encoded examples to packed batches."""
