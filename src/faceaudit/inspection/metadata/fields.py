"""One named value of a file's metadata, and what its name says that it is."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from PIL import ExifTags

type Role = Literal["position", "person", "setting", "text", "unknown"]

_POSITION = re.compile(
    r"(gps)?(dest)?(lat|lon|lng)|.*(latitude|longt?itude)(e7)?|gps(coordinates|position)?|.*iso6709|geo(hash|tag)"
)
_PERSON = re.compile(
    r"artists?|(xp)?authors?|creators?|byline|captionwriter|photographer|contact|people|persons?|identity|e?mail"
    r"|personinimage.*|.*(owner|patient|person|display|physician|operator|creator|licensor|user)s?name"
    r"|(first|last|full|given|family|sur|nick)name|regionname"
)
_PERSON_WITHIN = re.compile(r"(-rs:|(people|persons?|faces?)\.|^png )name$", re.IGNORECASE)
_TEXT = {
    "caption", "comment", "copyright", "credit", "description", "disclaimer", "documentname", "headline",
    "imagedescription", "keywords", "label", "license", "pagename", "rights", "source", "subject", "title",
    "usercomment", "webstatement", "xpcomment", "xpkeywords", "xpsubject", "xptitle", "gpsprocessingmethod",
    "rawfilename", "preservedfilename", "filepath", "attributionurl", "hostcomputer", "usageterms",
}  # fmt: skip
# How a picture was taken, stored and developed, as EXIF and XMP spell it.
_SETTINGS = {tag.name.lower() for tag in (*ExifTags.GPS, *ExifTags.Interop)} - {"gpsareainformation"} | {
    "aperturevalue", "bitspersample", "brightnessvalue", "colormap", "colorspace", "componentsconfiguration",
    "compositeimage", "compressedbitsperpixel", "compression", "contrast", "customrendered", "datetime",
    "datetimedigitized", "datetimeoriginal", "digitalzoomratio", "exifimageheight", "exifimagewidth", "exifversion",
    "exposurebiasvalue", "exposureindex", "exposuremode", "exposureprogram", "exposuretime", "extrasamples",
    "filesource", "fillorder", "flash", "flashpixversion", "fnumber", "focallength", "focallengthin35mmfilm",
    "focalplaneresolutionunit", "focalplanexresolution", "focalplaneyresolution", "gaincontrol", "gamma",
    "imagelength", "imagewidth", "isospeed", "isospeedratings", "jpegifbytecount", "jpegifoffset", "jpegtables",
    "lensmake", "lensmodel", "lensspecification", "lightsource", "make", "maxaperturevalue", "maxsamplevalue",
    "meteringmode", "minsamplevalue", "model", "newsubfiletype", "offsettime", "offsettimedigitized",
    "offsettimeoriginal", "orientation", "pagenumber", "photometricinterpretation", "planarconfiguration", "predictor",
    "primarychromaticities", "processingsoftware", "rating", "ratingpercent", "recommendedexposureindex",
    "referenceblackwhite", "resolutionunit", "rowsperstrip", "sampleformat", "samplesperpixel", "saturation",
    "scenecapturetype", "scenetype", "sensingmethod", "sensitivitytype", "sharpness", "shutterspeedvalue", "software",
    "stripbytecounts", "stripoffsets", "subfiletype", "subjectdistance", "subjectdistancerange", "subjectlocation",
    "subsectime", "subsectimedigitized", "subsectimeoriginal", "tilebytecounts", "tilelength", "tileoffsets",
    "tilewidth", "whitebalance", "whitepoint", "xresolution", "ycbcrcoefficients", "ycbcrpositioning",
    "ycbcrsubsampling", "yresolution", "cfapattern", "pixelxdimension", "pixelydimension", "photographicsensitivity",
    "nativedigest", "fired", "return", "mode", "function", "redeyemode", "lens", "lensid", "lensinfo",
    "about", "xmptk", "creatortool", "createdate", "modifydate", "metadatadate", "datecreated", "timecreated", "format",
    "colormode", "iccprofile", "legacyiptcdigest", "documentancestors", "hasextendedxmp", "marked", "creationtime",
    "create", "modify", "timestamp", "encoding", "width", "height", "mime", "dpi",
}  # fmt: skip
# XMP's namespaces of development settings and editing history.
_SETTING_PREFIXES = re.compile(r"XMP (crs|xmpMM|stEvt|stRef|stDim|hdrgm|GPano|GSpherical|GIMP):")


@dataclass(frozen=True)
class Field:
    name: str  # where it is and what it is called, such as `EXIF Artist` or `XMP dc:title`
    value: str | bytes  # bytes if it could not be read as text or numbers


@lru_cache(4096)
def role_of(name: str) -> Role:
    key = re.sub(r"[\W_]", "", re.split("[:.]", name.partition(" ")[2])[-1]).lower()
    if _POSITION.fullmatch(key):
        return "position"
    if _PERSON.fullmatch(key) or _PERSON_WITHIN.search(name):
        return "person"
    if key in _TEXT:
        return "text"
    return "setting" if key in _SETTINGS or _SETTING_PREFIXES.match(name) else "unknown"
