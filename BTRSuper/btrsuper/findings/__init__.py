"""One package a finding, and their registry."""
