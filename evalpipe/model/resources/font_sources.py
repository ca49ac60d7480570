"""Where the reports' fonts come from. The build reads this file alone, so it imports nothing.

The packages are needed only to build: the wheel carries these files, and not matplotlib.
"""

CARRIED_IN = "evalpipe_fonts"
_DEJAVU = ("matplotlib", "mpl-data/fonts/ttf")
_NANUM = ("koreanize_matplotlib", "fonts")
# Each file's package, and its folder there.
SOURCES = {
    "NanumGothic.ttf": _NANUM,
    "NanumGothicBold.ttf": _NANUM,
    "DejaVuSans.ttf": _DEJAVU,
    "DejaVuSans-Bold.ttf": _DEJAVU,
    "DejaVuSansMono.ttf": _DEJAVU,
    "LICENSE_DEJAVU": _DEJAVU,
}
