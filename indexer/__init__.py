"""Everything that takes data in and analyses it."""
