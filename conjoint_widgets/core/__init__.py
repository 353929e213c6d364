"""The types that the stages of a study share."""
