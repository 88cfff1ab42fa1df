"""Everyday words for the same thing, for kinds of thing, and for colours. All in the singular."""

from collections.abc import Sequence

from chronostream_memory import vocabulary
from chronostream_memory.geometry.colors import COLOR_NAMES


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _rows(table: str) -> list[list[str]]:
    return [[word.strip() for word in row.split(",")] for row in table.replace("\n", " ").split(";")]


_SAME = _rows("""
couch, sofa, settee, loveseat; cup, mug, teacup, coffee cup, coffee mug; tv, television, telly, tv set;
monitor, screen, display, computer monitor, computer screen; tv, screen; tv, monitor;
refrigerator, fridge; phone, cell phone, cellphone, mobile, mobile phone, smartphone, telephone;
trash bin, trash can, trashcan, garbage can, garbage bin, rubbish bin, waste bin, wastebasket, dustbin, bin;
plant, potted plant, pot plant, houseplant, house plant; table, dining table, dinner table; table, desk;
laptop, notebook computer, laptop computer; laptop, computer; computer, pc, desktop computer;
backpack, rucksack, knapsack; handbag, purse; bag, backpack; bag, handbag; suitcase, luggage;
remote, remote control, tv remote; mouse, computer mouse; bookshelf, bookcase, shelf;
nightstand, night stand, bedside table, night table; wardrobe, closet; cabinet, cupboard;
dresser, chest of drawers;
counter, countertop, worktop, kitchen counter; sink, basin, washbasin, kitchen sink;
oven, stove, cooker; microwave, microwave oven; washing machine, washer; toilet, loo, lavatory;
bathtub, bath, tub; lamp, light; rug, carpet; pillow, cushion; curtain, drape; picture, painting;
vacuum, vacuum cleaner, hoover;
door, doorway; radiator, heater; faucet, tap; bicycle, bike; motorcycle, motorbike; car, automobile;
airplane, aeroplane, plane; truck, lorry; person, human, someone, somebody, anyone, anybody;
teddy bear, teddy, stuffed animal; hair drier, hair dryer, hairdryer; donut, doughnut; ball, sports ball;
ball, sphere; block, cube, brick; box, carton; pad, mat; bottle, water bottle; plate, dish;
eyeglasses, spectacles; flashlight, torch; stairs, staircase; chair, seat; wrench, spanner;
copier, photocopier, copy machine; picture, artwork, photo, picture frame; recycling bin, recycle bin;
drink, something to drink; food, something to eat; reading matter, something to read
""")
SAME: list[Sequence[str]] = [*_SAME, *vocabulary.SYNONYMS]
"""A word may stand in several rows, whose other words need not mean each other."""

_KINDS = {
    kind: members
    for kind, *members in _rows("""
furniture, chair, armchair, stool, bench, couch, sofa, table, desk, bed, cabinet, cupboard, wardrobe, closet,
dresser, nightstand, shelf, bookshelf, bookcase, ottoman;
seat, chair, armchair, stool, bench, couch, sofa; chair, armchair;
appliance, refrigerator, fridge, oven, stove, microwave, toaster, dishwasher, washing machine, kettle;
fruit, apple, banana, orange, pear, lemon, peach; animal, cat, dog, bird, horse, sheep, cow; pet, cat, dog;
vehicle, car, truck, bus, bicycle, motorcycle; cutlery, fork, knife, spoon;
container, box, bowl, cup, mug, tray, bin, basket, jar
""")
}
KINDS = {
    kind: (*_KINDS.get(kind, ()), *vocabulary.KINDS.get(kind, ())) for kind in (*_KINDS, *vocabulary.KINDS)
}

ANYTHING = frozenset({"object", "thing", "item", "one", "something", "anything", "everything", "stuff"})

TOWERS = frozenset({"tower", "stack", "pile", "column"})

MIDDLE = "middle of the room"

TABLES = frozenset(_rows("table, tabletop, table top, desk, ground, floor, surface, bench, workbench")[0])
"""What the ground is called in a session on a table top."""

ROOMS = {
    room: contents
    for room, *contents in _rows("""
kitchen, refrigerator, oven, microwave, dishwasher, toaster, sink; bathroom, toilet, bathtub, shower;
bedroom, bed, nightstand, wardrobe; living room, couch, tv; office, desk, monitor, printer, keyboard;
dining room, dining table; laundry, washing machine
""")
}
"""What gives a room its everyday name, the most telling first."""

COLORS = {name: name for name in COLOR_NAMES} | {
    "grey": "gray",
    "silver": "gray",
    "violet": "purple",
    "magenta": "pink",
    "turquoise": "cyan",
    "teal": "cyan",
    "navy": "blue",
    "beige": "brown",
    "tan": "brown",
}

NO_THINGS = ANYTHING | word_set("""
    anyone someone anybody somebody dimension space appearance category action destination origin quadrant
    room scene place position location spot side direction distance size length width height area color
    shape kind type number time moment turn order way route path layout view frame picture image video camera
    robot arm gripper floor ground background start end beginning question answer option point corner center
    edge rest stack tower pile speed angle step top bottom middle
""")
"""Nouns that no perceiver should be asked to look for."""

PREDICATES = (frozenset(COLORS) - {"orange"}) | word_set("""
    open closed shut full clean dirty tidy wet dry lit locked broken doing heavier belong fall fell mean say
    says said seem seems look looks made ready
""")
"""Words that may follow a noun and are no part of it."""

APPEARANCES = frozenset(COLORS) | word_set("""
    wooden wood metal metallic steel glass plastic leather fabric cloth paper cardboard wicker marble ceramic
    dark darker light lighter bright clear shiny cream gold golden colored colorful plain striped plaid floral
    patterned checkered soft padded rectangular curved flat thin narrow wide big large huge small little tiny
    tall short long low mini double sliding swivel rolling folding sectional exit entrance entry main
""")
"""Words for how a thing looks, which only an embedding or a measured colour can check."""

SQUAT = word_set("round circular square")
"""Said only of a thing that is about as wide as it is long."""

LOOKS_LIKE = {
    "white": ("gray",),
    "gray": ("white", "black"),
    "black": ("gray",),
    "orange": ("brown",),
    "yellow": ("brown",),
    "brown": ("orange",),
    "blue": ("cyan",),
    "cyan": ("blue",),
}
"""What shade or glare can make of a colour."""

IRREGULAR_PLURALS = {
    "people": "person",
    "men": "man",
    "women": "woman",
    "children": "child",
    "mice": "mouse",
    "feet": "foot",
    "teeth": "tooth",
    "geese": "goose",
    "cacti": "cactus",
}
