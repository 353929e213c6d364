"""From attributes and rules to a questionnaire."""
