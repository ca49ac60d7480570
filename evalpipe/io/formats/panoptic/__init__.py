"""Panoptic segments: a map of segment ids for each image, and a list that gives each id a class."""
