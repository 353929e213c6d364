"""The shared algorithms: arrays in, arrays out."""
