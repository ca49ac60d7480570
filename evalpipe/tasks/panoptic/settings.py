"""The config keys of the panoptic task."""

from evalpipe.config.models import Boundary, Config, ImageList, OnMissing


class PanopticSettings(Config):
    on_missing: OnMissing = "error"
    image_list: ImageList = None
    boundary: Boundary = False
