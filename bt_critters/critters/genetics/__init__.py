"""What critters inherit, and how it mutates."""
