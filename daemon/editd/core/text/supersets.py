"""Windows supersets of standard encodings.

Windows programs write cp932 and call it Shift_JIS. Decoding such a file as declared would split its extra characters,
so editd decodes it by the superset. A browser does the same, but an XML parser or a compiler does not. Outside HTML and
CSS, new text must therefore still fit the declared encoding.
"""

from typing import NamedTuple

from editd.protocol.errors import Refusal

MULTIBYTE = {"shift_jis": "cp932", "euc_kr": "cp949", "gb2312": "gbk", "big5": "cp950"}
_SINGLE_BYTE = {"iso8859-1": "cp1252", "iso8859-9": "cp1254", "iso8859-11": "cp874", "tis-620": "cp874"}


class Charset(NamedTuple):
    """An encoding that a file declares, or that a caller names, with the codec that decodes the file."""

    declared: str
    codec: str
    is_for_browsers: bool = False

    @staticmethod
    def widened(declared: str, is_for_browsers: bool = False) -> "Charset":
        return Charset(declared, MULTIBYTE.get(declared) or _SINGLE_BYTE.get(declared, declared), is_for_browsers)

    def name_for(self, data: bytes) -> str:
        """The declared name, unless only the superset reads `data` as editd does."""
        if self.codec == self.declared:
            return self.codec
        is_alike = data.decode(self.declared, "replace") == data.decode(self.codec, "replace")
        return self.declared if is_alike else self.codec

    def respelt(self, new: bytes) -> bytes:
        """New text, in UTF-8, as it will read back. The same two bytes are U+301C in Shift_JIS, and U+FF5E in cp932."""
        if self.codec == self.declared or new.isascii():
            return new
        for character in set(new.decode(errors="ignore")):
            data = character.encode(self.declared, "ignore")
            read_back = data.decode(self.codec, "ignore")
            if len(read_back) == 1 and read_back != character and data.decode(self.declared) == character:
                new = new.replace(character.encode(), read_back.encode())
        return new

    def require_fit(self, removed: str, added: str) -> None:
        """Refuses a change that adds a character which only the superset has. Those in the file may stay."""
        if self.codec == self.declared or self.is_for_browsers:
            return
        for character in dict.fromkeys(added):
            if self._is_extra(character) and added.count(character) > removed.count(character):
                raise Refusal(
                    "encoding",
                    f"The file's encoding, {self.declared}, cannot hold {character!r} (U+{ord(character):04X}). Use "
                    f"another character or an escape. If its readers accept {self.codec}, pass that as encoding.",
                )

    def _is_extra(self, character: str) -> bool:
        as_declared = character.encode(self.codec, "ignore").decode(self.declared, "replace")
        # Where a Windows code page has its extra characters, an ISO one has control characters.
        return "\ufffd" in as_declared or "\x80" <= as_declared <= "\x9f"
