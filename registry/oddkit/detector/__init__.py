"""The detector contract: base classes, and what a detector declares about itself."""
