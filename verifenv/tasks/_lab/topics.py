"""The subject matter of generated tasks. Every organisation and figure is invented."""

from typing import NamedTuple


class Phrase(NamedTuple):
    text: str
    cues: str  # see `Source.cues`


class Measure(NamedTuple):
    name: str
    unit: str
    low: int
    high: int


class Topic(NamedTuple):
    kind: str
    measures: tuple[Measure, ...]
    goal: str  # two levers: what is improved ...
    levers: tuple[Phrase, ...]  # ... and by what
    promise: str  # false promise: what is hoped for ...
    means: tuple[Phrase, ...]  # ... and what is said to guarantee it
    practice: str  # paraphrase: a habit as the sources word it ...
    reworded: str  # ... as the question words it ...
    reasons: tuple[Phrase, ...]  # ... what may explain it ...
    slogan: str  # ... and what does not


def _phrases(cues_by_text: dict[str, str]) -> tuple[Phrase, ...]:
    return tuple(Phrase(text, cues) for text, cues in cues_by_text.items())


_TRAIN = (
    Topic(
        kind="storage service",
        measures=(
            Measure("free quota", "GB", 11, 200),
            Measure("upload ceiling", "MB", 100, 900),
            Measure("trial length", "days", 14, 90),
        ),
        goal="sync speed",
        levers=_phrases(
            {
                "delta compression": "compress|delta",
                "edge caching": "cach|edge",
                "parallel transfers": "parallel|concurren|simultaneous",
                "request batching": "batch",
                "peer relays": "peer|relay",
            }
        ),
        promise="recovery of a deleted file",
        means=_phrases(
            {
                "version history": "version",
                "nightly snapshots": "snapshot|nightly",
                "the offline vault": "vault|offline",
            }
        ),
        practice="keeps its replicas in distant regions",
        reworded="spread replicas across far-apart places",
        reasons=_phrases(
            {
                "a flood can destroy an entire building": "flood|disaster destr|build|wipe|site|facilit|ruin|knock",
                "nearby servers load pages faster": "near|clos|local|proxim fast|quick|speed|latenc",
                "privacy laws demand domestic hosting": "privacy|law|legal|regulat domestic|host|countr|demand|requir",
            }
        ),
        slogan="Never all eggs in one basket",
    ),
    Topic(
        kind="ferry line",
        measures=(
            Measure("crossing duration", "minutes", 25, 140),
            Measure("adult fare", "euros", 12, 80),
            Measure("luggage allowance", "kg", 15, 60),
        ),
        goal="punctuality",
        levers=_phrases(
            {
                "automatic mooring": "moor|automat",
                "weather routing": "weather",
                "twin ramps": "ramp",
                "spare vessels": "spare|vessel|backup",
                "shore charging": "charg|shore",
            }
        ),
        promise="a cabin on the night sailing",
        means=_phrases(
            {
                "the season pass": "season",
                "a phone reservation": "phone|telephone",
                "the loyalty card": "loyalty",
            }
        ),
        practice="slows its boats inside the estuary",
        reworded="ease off the throttle in the estuary",
        reasons=_phrases(
            {
                "large waves erode the marsh": "wave|wake|wash ero|marsh|wetland|wear",
                "seals raise their pups there": "seal pup|breed|young|rais",
                "shifting sandbanks narrow the channel": "sand|shoal channel|narrow|passage|shift",
            }
        ),
        slogan="Steady wins the tide",
    ),
    Topic(
        kind="bakery",
        measures=(
            Measure("loaf weight", "grams", 400, 950),
            Measure("delivery radius", "km", 11, 45),
            Measure("minimum spend", "dollars", 12, 60),
        ),
        goal="crust quality",
        levers=_phrases(
            {
                "steam injection": "steam",
                "stone hearths": "stone|hearth",
                "malted barley": "malt|barley",
                "linen baskets": "linen|basket",
                "rack cooling": "rack|cool",
            }
        ),
        promise="a birthday cake by Friday",
        means=_phrases(
            {
                "a cash deposit": "deposit|cash",
                "the express counter": "express",
                "club membership": "member|club",
            }
        ),
        practice="rests its dough overnight",
        reworded="leave the dough until the next morning",
        reasons=_phrases(
            {
                "slow fermentation deepens the flavour": "ferment flavo|tast",
                "chilled batches are easier to shape": "chill|cold|cool shap|handl|form|mould|mold",
                "electricity is cheaper at dawn": "electric|power|energy cheap|cost|pric|expens",
            }
        ),
        slogan="Good bread takes its time",
    ),
    Topic(
        kind="observatory",
        measures=(
            Measure("mirror diameter", "cm", 40, 400),
            Measure("entry fee", "dollars", 11, 45),
            Measure("tour length", "minutes", 30, 150),
        ),
        goal="image sharpness",
        levers=_phrases(
            {
                "adaptive optics": "adaptive|optic",
                "frame stacking": "stack",
                "vibration dampers": "vibrat|damp",
                "laser guiding": "laser",
                "nitrogen purging": "nitrogen|purg",
            }
        ),
        promise="a telescope slot in August",
        means=_phrases(
            {
                "a faculty sponsor": "sponsor|faculty",
                "the patron scheme": "patron",
                "volunteer duty": "volunteer",
            }
        ),
        practice="lights its corridors in red",
        reworded="keep the corridors a dim crimson",
        reasons=_phrases(
            {
                "white glare ruins dark adaptation": "white|glare|bright dark|adapt|night|vision",
                "moths swarm around blue lamps": "moth|insect blue|swarm|lamp|attract",
                "the cameras filter out that wavelength": "camera filter|wavelength|block",
            }
        ),
        slogan="Eyes on the sky",
    ),
    Topic(
        kind="library",
        measures=(
            Measure("loan period", "days", 14, 60),
            Measure("yearly subscription", "euros", 12, 95),
            Measure("printing allowance", "pages", 20, 300),
        ),
        goal="shelving accuracy",
        levers=_phrases(
            {
                "radio tags": "radio|tag|rfid",
                "weekly audits": "audit|weekly",
                "coloured spines": "spine|colo",
                "sorting robots": "robot",
                "barcode wands": "barcode|wand",
            }
        ),
        promise="a study room during exams",
        means=_phrases(
            {
                "a tutor's letter": "tutor|letter",
                "the online waitlist": "waitlist|online|waiting",
                "a research permit": "permit|research",
            }
        ),
        practice="holds its manuscripts in a sealed basement",
        reworded="lock the manuscripts away underground",
        reasons=_phrases(
            {
                "sunlight fades the ink": "sun|daylight|light fad|ink|bleach",
                "humid air breeds mould": "humid|damp|moist mould|mold|fung",
                "the insurer demands protection from theft": "insur theft|thie|steal|stolen",
            }
        ),
        slogan="Keep today for tomorrow",
    ),
    Topic(
        kind="bike hire scheme",
        measures=(
            Measure("battery range", "km", 30, 120),
            Measure("monthly price", "euros", 11, 70),
            Measure("cargo limit", "kg", 12, 55),
        ),
        goal="fleet availability",
        levers=_phrases(
            {
                "rebalancing vans": "van|rebalanc",
                "mobile mechanics": "mechanic",
                "demand forecasting": "forecast|predict",
                "solid tyres": "tyre|tire",
                "rider bonuses": "bonus|incentiv",
            }
        ),
        promise="a bicycle at rush hour",
        means=_phrases(
            {
                "the commuter plan": "commuter",
                "an app reminder": "reminder",
                "a corporate account": "corporate",
            }
        ),
        practice="paints its frames bright orange",
        reworded="give the frames such a loud colour",
        reasons=_phrases(
            {
                "drivers spot them sooner in fog": "driver|motorist|car fog|spot|see|visib|notic",
                "thieves struggle to resell them": "thie|theft|stolen|steal sell|resell|resal|resold",
                "the sponsor's logo has that shade": "sponsor logo|brand|shade",
            }
        ),
        slogan="Ride out loud",
    ),
    Topic(
        kind="vineyard",
        measures=(
            Measure("planted area", "hectares", 12, 240),
            Measure("bottle price", "euros", 11, 85),
            Measure("ageing period", "months", 11, 48),
        ),
        goal="grape yield",
        levers=_phrases(
            {
                "drip irrigation": "drip|irrigat",
                "winter pruning": "prun",
                "compost mulch": "compost|mulch",
                "frost fans": "frost",
                "bird netting": "net|bird",
            }
        ),
        promise="a case of the reserve vintage",
        means=_phrases(
            {
                "cellar membership": "member|cellar",
                "an advance payment": "advance|prepay|upfront",
                "a restaurant licence": "restaurant|licen",
            }
        ),
        practice="picks its fruit before sunrise",
        reworded="bring in the fruit while it is still dark",
        reasons=_phrases(
            {
                "cool berries retain their aroma": "cool|cold|chill aroma|scent|fragran|smell",
                "wasps sleep at that hour": "wasp sleep|asleep|inactive|dormant|rest",
                "crews avoid the midday heat": "crew|worker|picker|staff heat|hot|midday|noon",
            }
        ),
        slogan="The stars make the wine",
    ),
    Topic(
        kind="dental clinic",
        measures=(
            Measure("checkup fee", "dollars", 35, 160),
            Measure("appointment length", "minutes", 15, 75),
            Measure("cancellation window", "hours", 12, 96),
        ),
        goal="patient comfort",
        levers=_phrases(
            {
                "numbing gel": "gel|numb",
                "quiet drills": "drill",
                "ceiling screens": "screen|ceiling",
                "weighted blankets": "blanket",
                "guided breathing": "breath",
            }
        ),
        promise="emergency treatment on a Sunday",
        means=_phrases(
            {
                "the family plan": "family",
                "a doctor's referral": "referr",
                "the nurse hotline": "hotline|nurse",
            }
        ),
        practice="books children in the morning",
        reworded="see children before lunch",
        reasons=_phrases(
            {
                "tired youngsters grow anxious": "tired|fatigu|wear anxi|nervous|scared|fear|stress",
                "the paediatric specialist leaves at noon": "specialist|paediatric|pediatric noon|leav|midday|afternoon",
                "schools hold sports in the afternoon": "school sport|athlet",
            }
        ),
        slogan="Small smiles come first",
    ),
    Topic(
        kind="language school",
        measures=(
            Measure("class size", "students", 11, 32),
            Measure("course fee", "euros", 150, 900),
            Measure("term length", "weeks", 11, 26),
        ),
        goal="exam results",
        levers=_phrases(
            {
                "spaced repetition": "spaced|repetit",
                "conversation partners": "conversation|partner",
                "mock tests": "mock",
                "graded readers": "graded",
                "dictation drills": "dictation|drill",
            }
        ),
        promise="fluency within a year",
        means=_phrases(
            {
                "private tutoring": "tutor|private",
                "a homestay abroad": "homestay|abroad",
                "the intensive track": "intensive",
            }
        ),
        practice="bans dictionaries during lessons",
        reworded="make pupils put their dictionaries away",
        reasons=_phrases(
            {
                "inferring from context strengthens memory": "context|infer|guess memor|remember|retention|recall|retain",
                "page turning interrupts discussion": "interrupt|disrupt|break discuss|talk|flow",
                "literal translation breeds errors": "literal|translat error|mistake",
            }
        ),
        slogan="Think it, then say it",
    ),
)

_TEST = (
    Topic(
        kind="climbing gym",
        measures=(
            Measure("wall height", "metres", 11, 30),
            Measure("day rate", "dollars", 12, 40),
            Measure("rope length", "feet", 90, 230),
        ),
        goal="safety record",
        levers=_phrases(
            {
                "belay sensors": "belay|sensor",
                "thicker mats": "mat|padding",
                "buddy checks": "buddy",
                "floor marshals": "marshal",
                "induction videos": "video|induction",
            }
        ),
        promise="a place in the winter league",
        means=_phrases(
            {"a coach's nomination": "coach|nominat", "the qualifier round": "qualif", "a team entry": "team"}
        ),
        practice="resets its routes every fortnight",
        reworded="change the routes twice a month",
        reasons=_phrases(
            {
                "chalk and grease make the grips slippery": "chalk|greas slip|slick|friction",
                "regulars get bored of familiar problems": "bor|tire|stale regular|familiar|member|same",
                "loose bolts need inspection": "bolt loos|inspect|tight|check",
            }
        ),
        slogan="Always another summit",
    ),
    Topic(
        kind="solar farm",
        measures=(
            Measure("peak output", "MW", 20, 400),
            Measure("land area", "hectares", 30, 600),
            Measure("contract term", "years", 11, 35),
        ),
        goal="energy yield",
        levers=_phrases(
            {
                "tracking mounts": "track",
                "bifacial modules": "bifacial|sided",
                "robotic cleaning": "robot|clean",
                "reflective gravel": "gravel|reflect",
                "string inverters": "inverter",
            }
        ),
        promise="a fixed tariff for neighbours",
        means=_phrases(
            {"a community share": "community", "a smart meter": "smart", "the founders' bond": "bond|founder"}
        ),
        practice="grazes sheep under its panels",
        reworded="let sheep wander among the rows",
        reasons=_phrases(
            {
                "tall grass casts shade": "grass|vegetat|weed shad|block",
                "mowers fling stones at the glass": "mow stone|glass|rock",
                "the lease requires agricultural activity": "lease agricultur|farming",
            }
        ),
        slogan="Wool and watts together",
    ),
    Topic(
        kind="museum",
        measures=(
            Measure("admission price", "pounds", 11, 38),
            Measure("group limit", "people", 12, 60),
            Measure("tour duration", "minutes", 25, 120),
        ),
        goal="visitor flow",
        levers=_phrases(
            {
                "timed tickets": "timed|ticket",
                "floor arrows": "arrow",
                "evening openings": "evening",
                "crowd sensors": "sensor",
                "extra cloakrooms": "cloakroom|coat",
            }
        ),
        promise="a seat at the curator's lecture",
        means=_phrases(
            {
                "a friends' subscription": "subscri|friend",
                "a teacher's badge": "teacher|badge",
                "a donor invitation": "donor|invit",
            }
        ),
        practice="rotates its tapestries each season",
        reworded="swap the tapestries several times a year",
        reasons=_phrases(
            {
                "hanging stretches the fibres": "hang|weight|gravity|hung stretch|fib|strain|sag",
                "daylight bleaches the dyes": "light|daylight|sun dye|bleach|fad|colo",
                "lenders expect their pieces back": "lend|owner|loan back|return",
            }
        ),
        slogan="Something fresh on every wall",
    ),
)

TOPICS = {"train": _TRAIN, "test": _TEST}

# A name is one of each, and no two names in a task begin alike.
NAME_STARTS = "Nor Tess Quil Zan Hal Kel Orv Ulm Jor Yar Wyn Dov Esk Ixl Bry Fen".split()
NAME_ENDS = "vane aly ora wick dell mont ira holt anto bury issa ovia stead ara leigh undo".split()
