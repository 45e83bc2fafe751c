"""From sequences to a genetree: choosing the sample, rooting it, and placing repeat mutations."""
