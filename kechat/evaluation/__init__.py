"""Perplexity, reply metrics, paired comparison and the report."""
