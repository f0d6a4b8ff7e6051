"""The critter rule language, and the course's file formats."""
