"""XML without entities."""

from xml.etree.ElementTree import Element, ParseError

from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError, explaining


def read_xml(entry: Entry, name: str = "") -> Element:
    from defusedxml import DefusedXmlException, ElementTree

    data = entry.read(name)
    content = entry.decode(data, name).lstrip() if entry.encoding else data.lstrip()
    place = entry.place(name)
    fix = "Check that the file is whole. If it is not UTF-8, set `encoding`, such as cp949."
    with explaining(place, "not readable XML", fix, ParseError, ValueError, LookupError):
        try:
            root: Element = ElementTree.fromstring(content)
        except DefusedXmlException:
            raise InputError(
                place, "XML entities are refused", "Remove the <!ENTITY> declarations."
            ) from None
    return root
