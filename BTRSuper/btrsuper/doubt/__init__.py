"""Reasons why a person should look at a study first, from checks that fail differently from what they check."""
