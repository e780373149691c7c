"""A table as an .xlsx workbook. Unlike CSV, that says which entries are text."""

import io
import math
import re
import zipfile
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any
from xml.sax.saxutils import escape

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_ROLES = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-"
_CODE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")  # would be read as a character's number


def workbook(rows: Sequence[Sequence[Any]]) -> bytes:
    """The file's contents. The table has at most 26 columns."""
    cells = "".join(_row(number, row) for number, row in enumerate(rows, 1))
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{_TYPE}package.relationships+xml"/>'
        f"{_declared('workbook.xml', 'sheet.main')}{_declared('sheet.xml', 'worksheet')}</Types>",
        "_rels/.rels": _link("officeDocument", "xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": _link("worksheet", "sheet.xml"),
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_ROLES}">'
        '<sheets><sheet name="table" sheetId="1" r:id="rId1"/></sheets></workbook>',
        "xl/sheet.xml": f'<worksheet {_MAIN}><sheetFormatPr defaultColWidth="18" '
        f'defaultRowHeight="15"/><sheetData>{cells}</sheetData></worksheet>',
    }
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in parts.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _row(number: int, values: Sequence[Any]) -> str:
    cells = (_cell(f"{ascii_uppercase[i]}{number}", value) for i, value in enumerate(values))
    return f'<row r="{number}">{"".join(cells)}</row>'


def _cell(place: str, value: Any) -> str:
    if isinstance(value, int | float) and math.isfinite(value):
        return f'<c r="{place}"><v>{value}</v></c>'
    text = "" if value is None else _CODE.sub("_x005F_", escape(str(value)))
    return f'<c r="{place}" t="inlineStr"><is><t>{text}</t></is></c>'


def _declared(part: str, kind: str) -> str:
    content = f"{_TYPE}officedocument.spreadsheetml.{kind}+xml"
    return f'<Override PartName="/xl/{part}" ContentType="{content}"/>'


def _link(role: str, target: str) -> str:
    return (
        f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
        f'<Relationship Id="rId1" Type="{_ROLES}/{role}" Target="{target}"/></Relationships>'
    )
