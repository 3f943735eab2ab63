"""The words of PDN, with the spellings that real files add to the standard's."""

import re

# Word processors change dashes, and Russian typists use the Cyrillic letters that look alike.
_LOOK_ALIKES = {
    "-": "\N{HYPHEN}\N{NON-BREAKING HYPHEN}\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}",
    "x": "\N{MULTIPLICATION SIGN}\N{CYRILLIC SMALL LETTER HA}",
    "a": "\N{CYRILLIC SMALL LETTER A}",
    "c": "\N{CYRILLIC SMALL LETTER ES}",
    "e": "\N{CYRILLIC SMALL LETTER IE}",
}
_PLAIN = {ord(other): plain for plain, others in _LOOK_ALIKES.items() for other in others}
_MAX_HOPS = 30
_QUOTES = "\"'“”„«»"

GAP = r"[^\S\n]"  # also the no-break space of text that was copied from a web page
_DASH = rf"[-:{_LOOK_ALIKES['-']}]"
_JOIN = rf"{GAP}{{0,2}}[-:xX{_LOOK_ALIKES['-']}{_LOOK_ALIKES['x']}]\s{{0,2}}"
_FILE = rf"[a-jA-J{_LOOK_ALIKES['a']}{_LOOK_ALIKES['c']}{_LOOK_ALIKES['e']}]"
_RANK = r"(?:10|[1-9])"
_HALF = r"(?:1/2|½|0[.,]5)"
_TO = rf"{GAP}?{_DASH}{GAP}?"
_WORD = r"[^\s\d{}()\[\]]++(?!\d)"

TAG_NAME = r"\w[\w-]*+"
TAG_START = rf"\[{GAP}*+{TAG_NAME}{GAP}*+[{_QUOTES}]"
MOVE = rf"""(?: [0-9]{{1,2}} (?:{_JOIN}[0-9]{{1,2}}){{1,{_MAX_HOPS}}}+
              | {_FILE}{_RANK}? (?:(?:{_JOIN})?{_FILE}{_RANK}){{1,{_MAX_HOPS}}}+ ) (?![\d/])"""

# Something always matches, so no text is passed over unseen. `lastgroup` is the token's kind.
TOKEN = re.compile(
    rf"""
    (?: [\s,.…\0\x1a] | (?<=\S); | %[^\n]*+ | ^\#[^\n]*+ )*+
    (?: (?P<result> (?: [12]{_TO}0 | 0{_TO}[012] | 1{_TO}1 | {_HALF}{_TO}{_HALF} ) (?!\d|[-x:]\d) )
      | (?P<number> [0-9]{{1,5}}+ {GAP}? [.…]++ )
      | (?P<move> {MOVE} )
      | (?P<tag> {TAG_START} | ^\[ [A-Z]\w*+ {GAP}++ (?=[^\[\]\n]*+\]{GAP}*+$) )
      | (?P<comment> \{{ [^{{}}]*+ \}} | \[ [^\[\]\n"]*+ \] )
      | (?P<brace> \{{ )
      | (?P<annotation> [!?]++ | \([!?]++\) | \$[0-9]++ )
      | (?P<forced> (?<=\d) \* (?! \s*+(?:\[|1\.|\Z) | {GAP}*+\n{GAP}*+\n ) )
      | (?P<stop> \* )
      | (?P<open> \( )
      | (?P<close> \) )
      | (?P<setup> /{GAP}*+FEN{GAP}*+"[^"\n/]*+"{GAP}*+/ )
      | (?P<remark> ;[^\n]*+ )
      | (?P<words> (?!--?(?!\S)) {_WORD} (?: {GAP}++ (?!\*|{MOVE}) {_WORD} )*+ )
      | (?P<junk> [^\s{{()]++ )
      | (?P<end> \Z )
    )""",
    re.VERBOSE | re.MULTILINE,
)

_TAG_FORMS = [
    re.compile(rf"\[{GAP}*+({TAG_NAME}){GAP}*+{value}", re.MULTILINE)
    for value in (
        rf'"((?:[^"\\\n]|\\.)*+)"{GAP}*+(?:\]|$)',
        rf'"([^"\[\]]*+)"{GAP}*+\]',  # wrapped over lines
        rf"[{_QUOTES}](.{{0,500}}?)[{_QUOTES}]{GAP}*+\]",  # other quotes, or bare ones inside
        rf"[{_QUOTES}]?([^\]\n]*+)\]?",  # quotes missing
    )
]


def match_tag(text: str, start: int) -> re.Match[str]:
    """The name and the value of the `tag` token at `start`."""
    return next(match for form in _TAG_FORMS if (match := form.match(text, start)))


def plain_spelling(text: str) -> str:
    """A move or a result in lower-case ASCII, without spaces."""
    return "".join(text.lower().translate(_PLAIN).split())


def joined_hops(earlier: str, later: str) -> str | None:
    """Join two captures if the second starts where the first ends, and so cannot be a reply."""
    if "-" in earlier or "-" in later:
        return None
    first, second = (re.split("[x:]", plain_spelling(text)) for text in (earlier, later))
    if 1 < len(first) <= _MAX_HOPS and len(second) > 1 and first[-1] == second[0]:
        return "x".join(first + second[1:])
    return None
