"""Helpers whose source is copied into the generated modules that use them."""
