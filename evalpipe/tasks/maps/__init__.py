"""What segmentation and panoptic segmentation share: reading pairs of label maps."""
