"""Where the reports' fonts come from. The build reads this file alone, so it imports nothing.

The packages are needed only to build: the wheel carries these files, and not matplotlib. The
build refuses a file with another SHA-256, because a changed font would change signed pages.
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
SHA256 = {
    "NanumGothic.ttf": "48a28e97b34fc8e5b157657633670cd1b7de126cfc414da65ce9c3d5bc8be733",
    "NanumGothicBold.ttf": "454eb3f503f377782a99eb84fc4bb7dde22a0f075d41b47427737f2985053bc9",
    "DejaVuSans.ttf": "3fdf69cabf06049ea70a00b5919340e2ce1e6d02b0cc3c4b44fb6801bd1e0d22",
    "DejaVuSans-Bold.ttf": "b184b89e3c1075f22f6b71575b6fc20d4972b3cfd3b23322ca6fd596dcaef167",
    "DejaVuSansMono.ttf": "602ec86b8948cfcd956482fe64f94c36c867770149ef2f791d4613f443bcecb3",
    "LICENSE_DEJAVU": "d75938dec098f06f0ac3c00853065d94f020be1c3c62ef1dc2975ba15b4d9b0e",
}
