"""The config keys of the panoptic task."""

from evalpipe.config.models import Boundary, Config, ImageList, OnMissing


class PanopticSettings(Config):
    pinned_keys = Config.pinned_keys | {"image_list"}

    on_missing: OnMissing = "error"
    image_list: ImageList = None
    boundary: Boundary = False
