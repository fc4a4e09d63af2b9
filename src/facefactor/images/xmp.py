"""Read and edit the face regions of an XMP packet.

Regions are the Metadata Working Group's, and Microsoft's are read too. Both give a place as shares
of the image as it is stored, before any turn that its orientation asks for.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from math import isfinite
from typing import TypeAlias

from lxml import etree

from facefactor.errors import ImageError

Element: TypeAlias = "etree._Element"
Area: TypeAlias = tuple[float, float, float, float]
"""The centre's x and y, the width and the height."""

MAX_BYTES = 16 * 2**20
MAX_REGIONS = 2000
"""The most regions of one photo, which is more than any crowd has names."""
TOOL = "facefactor"
NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
}
READ_NAMESPACES = NAMESPACES | {
    "exif": "http://ns.adobe.com/exif/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "MPRI": "http://ns.microsoft.com/photo/1.2/t/RegionInfo#",
    "MPReg": "http://ns.microsoft.com/photo/1.2/t/Region#",
}
EMPTY = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}"/>
</x:xmpmeta>""".encode()
DATES = "exif:DateTimeOriginal", "photoshop:DateCreated", "xmp:CreateDate"
"""Where programs say when a photo was taken, the most telling first."""
COPY = "copy"


@dataclass(frozen=True)
class Region:
    """A face that some program has marked."""

    name: str
    """Empty if nobody was named."""
    area: Area
    gallery: str | None = None
    """The ID of the gallery that put it here, if one did."""
    is_copy: bool = False
    """Whether that gallery only copied it from the photo's own metadata."""
    element: "Element | None" = field(default=None, compare=False)

    def is_at(self, area: Area) -> bool:
        """Whether this area is of the same face."""
        (x, y, w, h), (x2, y2, w2, h2) = self.area, area
        is_like_in_size = max(w * h, w2 * h2) < 9 * min(w * h, w2 * h2)
        return abs(x - x2) < max(w, w2) / 2 and abs(y - y2) < max(h, h2) / 2 and is_like_in_size


class Packet:
    """An XMP document. Raises `ImageError` for one that is not sound."""

    def __init__(self, content: bytes = EMPTY) -> None:
        if len(content) > MAX_BYTES:
            raise ImageError(f"XMP over the limit of {MAX_BYTES // 2**20} MB")
        parser = etree.XMLParser(resolve_entities=False, no_network=True, strip_cdata=False)
        try:
            root = etree.fromstring(content.rstrip(b"\0") if b"<x" in content else content, parser)
        except etree.XMLSyntaxError as error:
            raise ImageError(f"XMP that cannot be read as XML, at line {error.lineno}") from None
        if root.getroottree().docinfo.doctype:
            raise ImageError("declares a document type, which XMP never does")
        if len(_find(root, "//rdf:RDF")) != 1:
            raise ImageError("not XMP")
        self._root = root

    def dates(self) -> list[str]:
        """As they are written, in the order of `DATES`."""
        return [_value(self._root, name) for name in DATES]

    def regions(self) -> list[Region]:
        """The faces of both standards. Programs that write both list each face twice."""
        items = _find(self._root, "//mwg-rs:RegionList/*/rdf:li | //MPRI:Regions/*/rdf:li")
        if len(items) > MAX_REGIONS:
            raise ImageError(f"XMP over the limit of {MAX_REGIONS:,} regions")
        return [_read(item) for item in items if _value(item, "mwg-rs:Type") in ("Face", "")]

    def remove(self, region: Region) -> None:
        """Take out one of `regions`, and with the last of its list all that holds the list."""
        assert region.element is not None
        [bag] = _find(region.element, "..")
        bag.remove(region.element)
        if not _find(bag, "rdf:li"):
            [holder] = _find(bag, "ancestor::*[parent::*/parent::rdf:RDF]")
            _find(holder, "..")[0].remove(holder)

    def add(self, region: Region) -> None:
        bag = self._region_list()
        item = _struct(bag, "rdf:li", {"mwg-rs:Name": region.name, "mwg-rs:Type": "Face"})
        numbers = {f"stArea:{key}": f"{x:.6f}" for key, x in zip("xywh", region.area, strict=True)}
        _struct(item, "mwg-rs:Area", numbers | {"stArea:unit": "normalized"})
        tool = " ".join(filter(None, [TOOL, region.gallery, COPY * region.is_copy]))
        _struct(item, "mwg-rs:Extensions", {"xmp:CreatorTool": tool})

    def set_size(self, width: int, height: int) -> None:
        """Say which stored size the regions are of, unless there are none or it says so already."""
        wanted = {"stDim:w": str(width), "stDim:h": str(height)}
        for regions in _find(self._root, "//mwg-rs:RegionList/.."):
            if any(_value(regions, key) != wanted[key] for key in wanted):
                for old in _find(regions, "mwg-rs:AppliedToDimensions"):
                    regions.remove(old)
                _struct(regions, "mwg-rs:AppliedToDimensions", wanted | {"stDim:unit": "pixel"})

    def text(self) -> str:
        """All the values, without their tags."""
        return " ".join(map(str, _find(self._root, "//text() | //@*")))

    def to_bytes(self) -> bytes:
        return etree.tostring(self._root.getroottree(), encoding="utf-8", xml_declaration=False)

    def _region_list(self) -> Element:
        """The bag of regions, with whatever it lacks added."""
        if not (found := _find(self._root, "//rdf:RDF/*/mwg-rs:Regions")):
            [rdf] = _find(self._root, "//rdf:RDF")
            # All the descriptions in a packet must be about the same thing.
            about = {_tag("rdf:about"): _value(rdf, "rdf:about")}
            descriptions = _find(rdf, "rdf:Description") or [
                etree.SubElement(rdf, _tag("rdf:Description"), about, NAMESPACES)
            ]
            found = [_struct(descriptions[-1], "mwg-rs:Regions", {})]
        [regions] = _find(found[0], "rdf:Description") or found[:1]
        if regions is found[0]:
            if regions.attrib and _tag("rdf:parseType") not in regions.attrib:
                raise ImageError("its regions are in a form that is not read")
            regions.set(_tag("rdf:parseType"), "Resource")
        lists = _find(regions, "mwg-rs:RegionList") or [_child(regions, "mwg-rs:RegionList")]
        return (_find(lists[0], "rdf:Bag | rdf:Seq") or [_child(lists[0], "rdf:Bag")])[0]


def stored_area(box: tuple[int, int, int, int], shape: tuple[int, int], orientation: int) -> Area:
    """A box in the upright photo of this (rows, cols), as an area of the stored image."""
    (left, top, width, height), (rows, cols) = box, shape
    x, y, w, h = (left + width / 2) / cols, (top + height / 2) / rows, width / cols, height / rows
    if orientation > 4:
        x, y, w, h = y, x, h, w
    x = 1 - x if orientation in (2, 3, 7, 8) else x
    y = 1 - y if orientation in (3, 4, 6, 7) else y
    return round(x, 6), round(y, 6), round(w, 6), round(h, 6)


def _read(item: Element) -> Region:
    """A region whose place cannot be read gets an empty area, which no face is at."""
    area = 0.0, 0.0, 0.0, 0.0
    with suppress(ValueError):
        if rectangle := _value(item, "MPReg:Rectangle"):
            left, top, w, h = map(float, rectangle.split(","))
            x, y = left + w / 2, top + h / 2
        else:
            x, y, w, h = (float(_value(item, f"stArea:{key}")) for key in "xywh")
        area = (x, y, w, h) if isfinite(x + y + w + h) else area
    name = _value(item, "mwg-rs:Name") or _value(item, "MPReg:PersonDisplayName")
    tool, *marks = _value(item, "xmp:CreatorTool").split() or [""]
    gallery = "".join(mark for mark in marks if mark != COPY) if tool == TOOL else None
    return Region(name.strip(), area, gallery, COPY in marks, item)


def _value(element: Element, name: str) -> str:
    """XMP may write a field as an element or as an attribute."""
    tag = _tag(name)
    for part in element.iter(etree.Element):
        if (value := part.text if part.tag == tag else part.get(tag)) is not None:
            return value
    return ""


def _find(element: Element, path: str) -> list[Element]:
    return list(element.xpath(path, namespaces=READ_NAMESPACES))


def _struct(parent: Element, name: str, fields: dict[str, str]) -> Element:
    struct = _child(parent, name)
    struct.set(_tag("rdf:parseType"), "Resource")
    for key, text in fields.items():
        _child(struct, key).text = text
    return struct


def _child(parent: Element, name: str) -> Element:
    undeclared = {key: uri for key, uri in NAMESPACES.items() if uri not in parent.nsmap.values()}
    return etree.SubElement(parent, _tag(name), nsmap=undeclared)


def _tag(name: str) -> str:
    prefix, local = name.split(":")
    return f"{{{READ_NAMESPACES[prefix]}}}{local}"
