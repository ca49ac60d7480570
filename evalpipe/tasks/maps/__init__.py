"""What the tasks with a map of pixels an image share: segmentation and panoptic."""
