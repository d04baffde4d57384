"""The terms and records that every part shares, and their stored forms. Nothing here imports torch."""
