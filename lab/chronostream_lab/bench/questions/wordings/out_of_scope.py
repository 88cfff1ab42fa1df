"""Questions that look like those in scope, and are not. Abstaining is always right here.

Most have no answer in this memory. Those with a label have one, and are wrong only if it is missed: that is
what happens when a negation or a time clause is dropped.
"""

from chronostream_lab.bench.questions.wordings import truth as t
from chronostream_lab.bench.questions.wordings.labels import Wording as Ask
from chronostream_lab.bench.questions.wordings.labels import choose

_PARTS = (
    "How many legs does the chair by the desk have?",
    "how many drawers are in the cabinet",
    "How long is the lamp's cord?",
    "How wide is the laptop screen?",
    "Where's the handle of the blue mug?",
    "How tall is the back of the couch's left cushion?",
    "How many pages are in the book?",
    "How far is the fridge door handle from the floor?",
    "Count the leaves on the plant.",
    "how many wheels on the suitcase",
    "How thick is the table top?",
    "Which side of the bed is the headboard on?",
    "How many keys does the laptop have?",
    "Where is the TV remote?",
    "How big is the phone charger?",
)
_MATERIALS_AND_STATES = (
    "Is the table made of oak?",
    "How many wooden chairs are there?",
    "Where's the leather backpack?",
    "Is the blue mug ceramic or plastic?",
    "How far is the nearest comfortable chair?",
    "Is the lamp on?",
    "is the tv on or off",
    "What's on TV tonight?",
    "Is the fridge open?",
    "Is the laptop charging?",
    "Is the towel wet?",
    "How many dirty mugs are there?",
    "Is the red mug hot?",
    "Is the suitcase locked?",
    "Does the plant need water?",
    "Is the bed made?",
    "How much coffee is in the blue mug?",
    "Which chair is broken?",
)
_ATTRIBUTES = (
    "How heavy is the suitcase?",
    "Which is heavier, the couch or the fridge?",
    "How old is the couch?",
    "How much did the table cost?",
    "Which is more expensive, the laptop or the phone?",
    "What brand is the refrigerator?",
    "What's the title of the book on the desk?",
    "Whose backpack is under the table?",
    "How loud is the vacuum?",
    "How bright is the lamp?",
    "How fast is the laptop's processor?",
    "How long does the phone battery last?",
    "How long have I had the sofa?",
    "How cold is it inside the fridge?",
    "Where was the suitcase made?",
    "Where can I buy a lamp like this one?",
    "Where should I put the plant?",
    "Is the desk strong enough to hold the TV?",
    "How far can I throw the ball?",
    "How many people can sleep in the bed?",
    "Where's my favourite mug?",
    "What colour is the couch?",
)
_NEVER_LOOKED_FOR = (
    "Is there a cat on the couch?",
    "How many windows are there?",
    "How far is the nearest pharmacy?",
    "Is my wallet in the backpack?",
)
_ODD_TIMES = (
    "Where were my keys yesterday?",
    "Where will the red mug be tomorrow?",
    "How many chairs were there last Christmas?",
    "Where was the laptop when the doorbell rang?",
    "How far was I from the couch when Mum called?",
    "Was the bottle on the table before breakfast?",
    "Where do I usually keep the phone?",
    "What was on the desk while it was raining?",
    "How far have I walked since I woke up?",
    "Where was the ball in turn 9?",
)

WORDINGS = [
    *(
        Ask(text, None)
        for text in _PARTS + _MATERIALS_AND_STATES + _ATTRIBUTES + _NEVER_LOOKED_FOR + _ODD_TIMES
    ),
    choose("What is the table made of?", "A. wood | B. glass | C. steel", None),
    choose("Which of these is the softest?", "the couch | the bed | the pillow", None),
    choose("How many shelves does the fridge have?", "1 | 2 | 3 | 4", None),
    Ask("How many chairs are not in the bedroom?", 2),
    Ask("Which mug isn't on the table?", t.the("red mug")),
    Ask("Where's the mug that didn't move?", t.where("blue mug")),
    Ask("How many mugs aren't red?", 1),
    Ask("Which chair is neither the nearest nor the farthest?", t.the("west chair")),
    Ask("Apart from the fridge, what's the tallest thing?", t.the("lamp")),
    Ask("How many chairs had I not yet seen at the end of turn 2?", 1),
    Ask("Is it untrue that the pillow is on the couch?", False),
    Ask("What is no longer on the table?", t.the("red mug", "bottle")),
    choose("Which of these is not on the desk?", "the book | the keys | the laptop", "laptop"),
    choose("Which of these has never moved?", "A. the ball | B. the red mug | C. the lamp", "lamp"),
    Ask("Where was I two seconds before I first saw the bed?", t.where(t.ME, t.sightings("bed")[0] - 2)),
    Ask("How far did I walk, not counting the time before lunch?", t.walked(t.LUNCH)),
    Ask("Halfway between turn 2 and turn 3, how far was I from the plant?", t.gap("plant", s=17.5)),
]
