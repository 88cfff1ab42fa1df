"""From text to words, in one spelling and with contractions undone."""

import re
import unicodedata

from chronostream_memory.language.grammar.patterns import Phrase

# Shorthands for the patterns of every layer.
I = "(i|we|you)"  # noqa: E741
MY = "(my|our|your)"
BE = "(is|are|am|was|were|be)"
END = "(.|,)"
DETERMINER = "(the|a|an|my|our|your|this|that|these|those|any|some|it|them|anything|something|QUOTE|NOUN)"

_TOKEN = re.compile(
    r"""
      (?P<quote>"[^"\n]{1,256}"|(?<![\w'])'[^'\n]{1,256}'(?!\w))
    | (?P<date>\d{4}-\d\d-\d\d\b)
    | (?P<clock>\d{1,3}(?::\d\d){1,2}(?:\.\d{1,6})?)
    | (?P<ordinal>\d{1,4})(?:st|nd|rd|th)\b
    | (?P<word>(?:[kc]?m|ft)/[sh]\b|[23]d\b|[^\W\d]\w*(?:'\w+)?)
    | (?P<number>(?:(?<![\w)])-)?(?:\d{1,3}(?:,\d{3})+\b|\d+(?:[.,]\d+)?|(?<!\w)\.\d+))
    | (?P<stop>[.?!;\n])
    | (?P<pause>[,:()\[\]—–]|\s-+\s|--)
    | (?P<symbol>->|[→/&+<>=≠≤≥°%@~$€£¬])
    """,
    re.VERBOSE | re.IGNORECASE,
)
_PLAIN = str.maketrans({"\u2018": "'", "’": "'", "`": "'", "“": '"', "”": '"', "«": '"', "»": '"'})
_SYMBOLS = {
    "/": "or",
    "&": "and",
    "+": "and",
    "°": "degrees",
    "@": "at",
    "->": "to",
    "→": "to",
    "~": "about",
    "<": "less than",
}
_SYMBOLS |= {">": "more than", "≤": "at most", "≥": "at least"}
_ENDINGS = {"re": "are", "m": "am", "ve": "have", "ll": "will", "d": "did"}
_TAKE_IS = {"what", "where", "when", "how", "who", "why", "which", "there", "here", "it", "that", "one"}
_TAKE_IS |= {"anything", "something", "everything"}


def _table(entries: str) -> dict[str, str]:
    """Reads "a b = c d; …": a and b are both written for "c d"."""
    pairs = (entry.split("=") for entry in entries.split(";"))
    return {variant: meaning.strip() for variants, meaning in pairs for variant in variants.split()}


_SPELLINGS = _table("""
    can't cant cannot = can not; won't wont = will not; let's lets = let us; i'd = i would; isnt = is not;
    arent = are not; dont = do not; doesnt = does not; didnt = did not; wasnt = was not; werent = were not;
    havent = have not; hasnt = has not; im = i am; ive = i have; youre = you are; youve = you have;
    whats wats = what is; wheres = where is; hows = how is; whens = when is; theres = there is;
    wanna = want to; gonna = going to; gotta = have to; gimme = give me; lemme = let me;
    whatcha = what do you; u ya = you; ur = your; r = are; pls plz = please; thx = thanks; wat wht = what;
    wher whre wehre = where; teh = the; hw = how; whereabouts = where; btw btwn = between; vs versus = or;
    approx = roughly; dist distnace distence distances = distance; pos loc = position; dir = direction;
    qty = quantity; num = number; obj = object; objs = objects; heigth hight = height; lenght = length;
    widht = width; infront = in front; ontop = on top; nextto = next to; rn atm = now; wrt = relative to;
    foward = forward; metre = meter; metres = meters; centimetre = centimeter; centimetres = centimeters;
    millimetre = millimeter; millimetres = millimeters; kilometre = kilometer; kilometres = kilometers;
    litre = liter; litres = liters; colour = color; colours = colors; coloured = colored;
    centre centroid = center; centres centroids = centers; neighbour = neighbor; neighbours = neighbors;
    neighbouring = neighboring; travelled = traveled; travelling = traveling; further = farther;
    furthest furtherest = farthest; towards = toward; forwards = forward; backwards = backward;
    leftward leftwards = left; rightward rightwards = right; anticlockwise ccw = counterclockwise;
    cw = clockwise; amongst = among; whilst = while; till til = until; thru = through; okay = ok;
    o'clock = oclock; m/s = m per s; cm/s = cm per s; ft/s = ft per s; km/h = km per hour;
    northeast = north east; northwest = north west; southeast = south east; southwest = south west
""")

_CARDINALS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"""
_ORDINALS = "third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
# "One", "first" and "second" have other meanings, so they stay words until a rule claims them.
_NUMBER_WORDS = {
    word: ("NUMBER", float(n if n <= 20 else (n - 18) * 10))
    for n, word in enumerate(_CARDINALS.split())
    if n != 1
} | {word: ("ORDINAL", float(n)) for n, word in enumerate(_ORDINALS.split(), start=3)}


def tokenize(text: str) -> list[Phrase]:
    """Every end of a sentence is ".", and every lesser break ",". Quoted text is one phrase, as written."""
    plain = re.sub(r"(?i)(?<=\w)\(e?s\)", "", unicodedata.normalize("NFKC", text).translate(_PLAIN))
    plain = re.sub(r"(?i)(?<![a-z])([ap])\.m\b\.?", r"\1m", plain)
    tokens: list[Phrase] = []
    for found in _TOKEN.finditer(plain):
        for token in _read(found.lastgroup or "", found[found.lastgroup or 0]):
            if not tokens or token.kind != tokens[-1].kind or token.kind not in ("the", ",", "."):
                tokens.append(token)
    return tokens


def _read(group: str, text: str) -> list[Phrase]:
    match group:
        case "quote":
            return [Phrase("QUOTE", text, text[1:-1].strip(" ,.;"))]
        case "clock":
            parts = reversed(text.split(":"))
            return [Phrase("CLOCK", text, sum(float(part) * 60**n for n, part in enumerate(parts)))]
        case "date":
            return [Phrase("DATE", text, text)]
        case "ordinal":
            return [Phrase("ORDINAL", text, float(text))]
        case "number":
            return [Phrase("NUMBER", text, float(re.sub(r",(?=\d{3}\b)", "", text).replace(",", ".")))]
        case "stop" | "pause":
            return [Phrase("." if group == "stop" else ",", "")]
    return [_word(word) for word in _spell_out(_SYMBOLS.get(text, text.lower())).split()]


def _word(word: str) -> Phrase:
    kind, value = _NUMBER_WORDS.get(word, (word, None))
    return Phrase(kind, word, value)


def _spell_out(word: str) -> str:
    stem, apostrophe, ending = word.partition("'")
    if word in _SPELLINGS or not apostrophe:
        return _SPELLINGS.get(word, word)
    if word.endswith("n't"):
        return f"{word[:-3]} not"
    if ending == "s":
        return f"{stem} is" if stem in _TAKE_IS else f"{stem} 's"
    return f"{stem} {_ENDINGS[ending]}" if ending in _ENDINGS else word
