"""The images in what a judge sees. In the text each is a short marker, and it travels beside the text."""

import base64
import binascii
import hashlib
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

FOLDER = "images"  # beside the labels file, for the people who label

_BASE64 = r"(?:[A-Za-z0-9+/]{76}(?:\\n|\n))*+[A-Za-z0-9+/]*+=*"  # wrapped into lines or not
_DATA_URL = re.compile(rf"data:image/(png|jpe?g|gif|webp);base64,({_BASE64})", re.IGNORECASE)
# Base64 without a `data:` prefix is known by the first bytes of each format.
_OPENING = r"(?P<png>iVBORw0KGgo)|(?P<jpeg>/9j/)|(?P<gif>R0lGOD)|(?P<webp>UklGR[\w+/]{6}XRUJQ)"
_BARE = re.compile(rf'(?<![^"])(?={_OPENING}){_BASE64}(?![^"])')
# An address counts only where a message of OpenAI's or Anthropic's says that it is an image's.
_ADDRESS = re.compile(
    r'("image_url": (?:\{(?:"detail": "\w+", )?"url": )?"|"source": \{"type": "url", "url": ")'
    r'(https?://[^\s"\\\]]+)(?="\}?, "type": "(?:image_url|input_image|image)")'
)
_MARKER = re.compile(rf"\[image ({FOLDER}/[0-9a-f]{{16}}\.(?:png|jpeg|gif|webp)|https?://[^\s\]]+)\]")


def has_image_suffix(path: str) -> bool:
    return path.lower().endswith((".png", ".jpg", ".jpeg", ".gif", ".webp"))


def without_markers(text: str) -> str:
    """Return the text with whatever reads like a marker respelled, so that no answer attaches an image."""
    return _MARKER.sub(r"[image: \1]", text)


class Image(NamedTuple):
    name: str  # as in its marker: a file's name or an address
    content: bytes | None  # None if the provider is to fetch it from its address

    @property
    def marker(self) -> str:
        return f"[image {self.name}]"

    @property
    def media_type(self) -> str:
        return f"image/{self.name.rpartition('.')[2]}"

    @property
    def encoded(self) -> str:
        return base64.b64encode(self.content or b"").decode()


class Images:
    """The images that one judge has come across. `read_saved` finds those that `judge export` wrote."""

    def __init__(self, read_saved: Callable[[str], bytes | None]) -> None:
        self._read_saved = read_saved
        self._contents: dict[str, bytes] = {}

    def add(self, content: bytes, kind: str) -> Image:
        """Remember an image, under a name that follows from its content."""
        suffix = kind.lower().replace("jpg", "jpeg")
        content_id = hashlib.sha256(content).hexdigest()[:16]
        name = f"{FOLDER}/{content_id}.{suffix}"
        self._contents[name] = content
        return Image(name, content)

    def add_file(self, content: bytes) -> Image | None:
        """Remember a file if its first bytes are an image's, whatever its name says."""
        opening = _BARE.match(base64.b64encode(content[:12]).decode())
        return self.add(content, str(opening.lastgroup)) if opening else None

    def with_markers(self, text: str) -> str:
        """Return the text with a marker in place of each image."""
        text = _DATA_URL.sub(self._mark_data_url, text)
        text = _BARE.sub(self._mark_bare, text)
        return _ADDRESS.sub(r"\1[image \2]", text)

    def named_in(self, texts: Iterable[str]) -> list[Image]:
        """Return each image that these texts have a marker of. Raises FileNotFoundError for a lost one."""
        names = [name for text in texts for name in _MARKER.findall(text)]
        return [self._find(name) for name in dict.fromkeys(names)]

    def known_in(self, texts: Iterable[str]) -> dict[str, bytes]:
        """By name, the content of each image that `add` was given and that these texts have a marker of."""
        names = {name for text in texts for name in _MARKER.findall(text)}
        return {name: self._contents[name] for name in names & self._contents.keys()}

    def _mark_data_url(self, match: re.Match[str]) -> str:
        kind, encoded = match.groups()
        return self._marker(encoded, kind) or match[0]

    def _mark_bare(self, match: re.Match[str]) -> str:
        encoded = match[0]
        return self._marker(encoded, kind=str(match.lastgroup)) or encoded

    def _marker(self, encoded: str, kind: str) -> str | None:
        try:
            content = base64.b64decode(encoded.replace("\\n", ""))
        except binascii.Error:
            return None
        return self.add(content, kind).marker if content else None

    def _find(self, name: str) -> Image:
        if not name.startswith(FOLDER):
            return Image(name, None)
        content = self._contents.get(name) or self._read_saved(name)
        if not content:
            raise FileNotFoundError(name)
        return Image(name, content)
