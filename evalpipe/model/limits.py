"""Input that exceeds these limits is refused. docs/formats.md states each of them."""

CONFIG_BYTES = 1_000_000
CONFIG_VALUES = 200_000  # after aliases are expanded
NESTING = 32
EXTENDS_DEPTH = 16
IMAGE_PIXELS = 16_384 * 16_384
VOLUME_VOXELS = 1024**3
CLASSES = 100_000
LABEL_CELLS = 1_000_000_000  # samples by labels, in a multi-label task
VALUES_IN_A_LABEL_MAP = 65_536
IOU_THRESHOLDS = 100
RESAMPLES = 100_000
SLICES_IN_A_COLUMN = 200
RUNS_IN_A_SUITE = 2_000
POLYGON_OUTLINE = 5_000_000  # pixels; COCO's rasteriser allocates by outline length
LOGO_BYTES = 5_000_000
EMPTY_CELLS = 1_000_000  # in a sheet's extent, besides ten for each value
WORKBOOK_BYTES = 2_000_000_000  # expanded
# A compressed file may expand to these sizes, or by this ratio if that is more.
EXPANDED_FILE_BYTES = 600_000_000
EXPANDED_ARCHIVE_BYTES = 100_000_000_000
EXPANSION_RATIO = 100
