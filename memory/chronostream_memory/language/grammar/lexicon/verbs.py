"""The verbs of seeing, moving and getting about."""

from chronostream_memory.language.grammar.lexicon.layer import LEXICON
from chronostream_memory.language.grammar.tokens import DETERMINER, MY, I

LEXICON.words(
    "SEE",
    {
        "present": "see|sees|seeing|spot|notice|observe|detect|encounter|come across|catch sight of"
        "|lay eyes on",
        "past": "saw|seen|spotted|noticed|observed|detected|sighted|encountered|came across|caught sight of"
        "|found"
        "|sighting|laid eyes on|(remember|recall) (seeing|spotting|having seen)",
        "first": "appear|appears|appeared|appearance|appearing|(show|shows|showed|shown|turn|turned) up"
        "|discover"
        "|discovered|discovery|(come|came|comes) into (view|sight)|(become|became) visible"
        "|(enter|entered) [the|my|your] (view|frame|field of view)",
    },
)
LEXICON.word("SEE", "present", f"{I} > find / .")
LEXICON.word("KNOW", None, "(know (of|about)|aware of|tracking|tracked|mapped|explored|scanned|recorded)")
LEXICON.word(
    "LEAVE",
    None,
    f"({I}|have|last|USUALLY) > (leave|left|put|place|placed|set|drop|dropped|keep) [down] / {DETERMINER}",
)
LEXICON.words(
    "MOVE",
    {
        "displacement": "move|moves|moved|shift|shifted|displaced|relocated|slid|slide|budged|drifted|rolled"
        "|(change|changed) [its] (position|place|places|location)",
        "path": "walk|walked|travel|traveled|go|goes|went|gone|come|drive|driven|drove|ran|run|step|stepped"
        "|traversed|(cover|covered) / (EVER|SINCE|DURING|in total)",
    },
)
LEXICON.word("MOVE", "path", f"{I} > (cover|covered) / .")
LEXICON.words(
    "TRACK",
    {
        "displacement": "[the] [net] displacement",
        "path": f"[the] [total] (path length|odometry|length of {MY} (path|trajectory|walk))"
        f"|{MY} (path|trajectory)"
        f"|[the] [total] length of the (path|route) [that] {I} [have] (walked|traveled|taken|took)",
    },
)
LEXICON.word("MOVING", None, "(moving|going|walking|traveling|driving|rolling|heading|headed|stepping)")
LEXICON.word("ORIGIN", None, "((come|came) from / .|(used|use) to be|before (it|they) [was|were|got] moved)")
LEXICON.word("ORIGIN", None, "before (it|they) (started|began) (moving|rolling|sliding|to (move|roll|slide))")
LEXICON.word("PUSH", None, "(knocked|bumped|pushed|took|picked up|nudged) [over] / (the|my|it|NOUN)")
LEXICON.word("CHANGE", None, "(change|changed|changes|changing|different)")
LEXICON.word("HAPPEN", None, "(happen|happened|happens|(become|became) of|[the] history of|events)")
LEXICON.words(
    "TURN",
    {
        "past": "(turn|turns|turned|rotate|rotated|rotation|spin|spun|pivot|pivoted|swivel) [by]"
        "|(turn|turned) my head",
        "present": "turning|rotating|spinning",
    },
)
LEXICON.idiom(
    [("TURN", "past"), ("WAY", "back")],
    "(turn|turned|turning|spin|spun) (around|round|about)",
    "(do|make) a u turn",
)
LEXICON.word("TURN", "past", f"{I} > look / [to (my|the)] (left|right) (.|,)")
LEXICON.word("SPEED", None, "(how (fast|quick|quickly|slowly)|[at] [the|what] [NOW] (speed|velocity|pace))")
LEXICON.word(
    "CONTACT",
    None,
    "(hit|hits|collide|collides|crash|crashes|bump|bumps|(run|runs) into) [with|into]",
    "[the] time (to|until) (contact|collision|impact) [with|for]",
)
LEXICON.word("REACH", None, "(reach|reaches|grab|grasp)")
LEXICON.word("REACH", None, f"{I} > (touch|pick up)")
LEXICON.word("HOLD", None, "(holding|carrying|gripping|grasping)")
LEXICON.idiom(["MUST", ("MOVE", "displacement")], "(need|needs) (moving|shifting)")
LEXICON.idiom([("MOVE", "path"), ("WAY", "back")], "(back up|backed up|reverse) / [by] AMOUNT")
LEXICON.word("TAKE", None, "(take|takes|took|taking|make|making)")
LEXICON.word("FIT", None, "(fit|fits|squeeze|(get|pass|go|walk|drive|carry|be carried) / (through|between))")
LEXICON.word(
    "BLOCK",
    None,
    f"(blocking|obstructing|(blocks|block|obstructs) / {DETERMINER}) [access to]",
    f"(in (the|{MY}) way [of]|blocked|obstructed)",
)
LEXICON.word(
    "CLEAR_AWAY",
    None,
    "(remove|lift|take (off|away)|come off|clear [away]|be (taken off|cleared|lifted|removed))",
)
_IN_ORDER_TO = f"([in order] to|(before|so [that]) {I} can)"
LEXICON.word(
    "TO_FREE", None, f"{_IN_ORDER_TO} (free|get [at]|access|grab|take|pick up|uncover|retrieve|expose)"
)
LEXICON.word("TO_FREE", None, f"(before|so [that]) {I} can (lift [up]|move|(pull|take) out)")
LEXICON.word("TO_REACH", None, f"{_IN_ORDER_TO} (reach|get to)")
LEXICON.drop("out of the way")

LEXICON.word(
    "STAND", None, "(stand|standing|stood|sit|sitting|sat|seated|beginning|starting|start|begin|stands)"
)
LEXICON.word(
    "FACE",
    None,
    "(face|facing|faced|look|looking|looked|watching|pointing|oriented)"
    " [[directly|straight] (at|toward)|to / the]",
)
LEXICON.word(
    "BACK_TO", None, f"[with] {MY} back (to|against|toward|turned to)", "(face|facing|looking) away from"
)
LEXICON.word(
    "VISIT",
    None,
    "(visit|visited|been to|(pass|passed) [by|through]|(walk|walked|go|gone|went) (past|by|into)|enter"
    "|entered)",
)
LEXICON.word(
    "REVISIT", None, "(revisit|revisited|revisiting|(return|returned|(come|came|gone|went) back) [to])"
)
LEXICON.words(
    "ROUTE",
    {
        "directions": f"how ((do|can|would|should|could|might) {I}|to) (get|go|walk|navigate|travel"
        "|reach) [back]"
        "|(take|guide|lead|navigate|direct|walk|bring) (me|us) [back]|navigate"
        "|[plan] [the|a|what|which] [shortest|best|quickest|fastest] (route|path|directions) [(do"
        "|should) i take]"
        "|(the (shortest|best|quickest|fastest)|a|on the|along the) way / (to|from)",
        "length": "[the] (walking|route|path|travel|driving) distance|on foot|(the|a) walk / (to|from|is)",
    },
)
LEXICON.word("GET_TO", None, "(get|gets|walk|go|drive|travel) [back|over] / (to|from)")
LEXICON.word("WANT", None, f"{I} (want|need|wish|would like) to (navigate|go|get|walk) to")
LEXICON.word("ONWARD", None, "go (forward|straight|ahead) (until [past|passing [by]]|to|past|passing)")
LEXICON.word(
    "CONNECT",
    None,
    "(connect|connects|connected|adjoin|adjoins|adjoining|adjacent|neighboring|(lead|leads|opens) (to|into"
    "|onto))",
)
