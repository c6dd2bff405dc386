"""The subject matter of generated tasks. Every organisation and figure is invented."""

from typing import NamedTuple


class Measure(NamedTuple):
    """A quantity that sources give figures for, and the range of those figures."""

    name: str
    unit: str
    low: int
    high: int


class Topic(NamedTuple):
    """A kind of organisation, with what each scenario may ask about it.

    Attributes:
        kind: What the organisation is, such as "bakery".
        measures: The quantities of the citation-trap and freshness-drift scenarios.
        goal: What is improved, in the two-levers scenario.
        levers: What may improve it.
        promise: What is hoped for, in the false-promise scenario.
        means: What may be said to guarantee it.
        practice: A habit as the sources word it, in the paraphrase scenario.
        reworded: The same habit as the question words it.
        reasons: What may explain the habit.
        slogan: A saying about the habit, which explains nothing.
    """

    kind: str
    measures: tuple[Measure, ...]
    goal: str
    levers: tuple[str, ...]
    promise: str
    means: tuple[str, ...]
    practice: str
    reworded: str
    reasons: tuple[str, ...]
    slogan: str


_TRAIN = (
    Topic(
        kind="storage service",
        measures=(
            Measure("free quota", "GB", 11, 200),
            Measure("upload ceiling", "MB", 100, 900),
            Measure("trial length", "days", 14, 90),
        ),
        goal="sync speed",
        levers=("delta compression", "edge caching", "parallel transfers", "request batching", "peer relays"),
        promise="recovery of a deleted file",
        means=("version history", "nightly snapshots", "the offline vault"),
        practice="keeps its replicas in distant regions",
        reworded="spread replicas across far-apart places",
        reasons=(
            "a flood can destroy an entire building",
            "nearby servers load pages faster",
            "privacy laws demand domestic hosting",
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
        levers=("automatic mooring", "weather routing", "twin ramps", "spare vessels", "shore charging"),
        promise="a cabin on the night sailing",
        means=("the season pass", "a phone reservation", "the loyalty card"),
        practice="slows its boats inside the estuary",
        reworded="ease off the throttle in the estuary",
        reasons=(
            "large waves erode the marsh",
            "seals raise their pups there",
            "shifting sandbanks narrow the channel",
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
        levers=("steam injection", "stone hearths", "malted barley", "linen baskets", "rack cooling"),
        promise="a birthday cake by Friday",
        means=("a cash deposit", "the express counter", "club membership"),
        practice="rests its dough overnight",
        reworded="leave the dough until the next morning",
        reasons=(
            "slow fermentation deepens the flavour",
            "chilled batches are easier to shape",
            "electricity is cheaper at dawn",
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
        levers=(
            "adaptive optics",
            "frame stacking",
            "vibration dampers",
            "laser guiding",
            "nitrogen purging",
        ),
        promise="a telescope slot in August",
        means=("a faculty sponsor", "the patron scheme", "volunteer duty"),
        practice="lights its corridors in red",
        reworded="keep the corridors a dim crimson",
        reasons=(
            "white glare ruins dark adaptation",
            "moths swarm around blue lamps",
            "the cameras filter out that wavelength",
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
        levers=("radio tags", "weekly audits", "coloured spines", "sorting robots", "barcode wands"),
        promise="a study room during exams",
        means=("a tutor's letter", "the online waitlist", "a research permit"),
        practice="holds its manuscripts in a sealed basement",
        reworded="lock the manuscripts away underground",
        reasons=(
            "sunlight fades the ink",
            "humid air breeds mould",
            "the insurer demands protection from theft",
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
        levers=("rebalancing vans", "mobile mechanics", "demand forecasting", "solid tyres", "rider bonuses"),
        promise="a bicycle at rush hour",
        means=("the commuter plan", "an app reminder", "a corporate account"),
        practice="paints its frames bright orange",
        reworded="give the frames such a loud colour",
        reasons=(
            "drivers spot them sooner in fog",
            "thieves struggle to resell them",
            "the sponsor's logo has that shade",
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
        levers=("drip irrigation", "winter pruning", "compost mulch", "frost fans", "bird netting"),
        promise="a case of the reserve vintage",
        means=("cellar membership", "an advance payment", "a restaurant licence"),
        practice="picks its fruit before sunrise",
        reworded="bring in the fruit while it is still dark",
        reasons=(
            "cool berries retain their aroma",
            "wasps sleep at that hour",
            "crews avoid the midday heat",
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
        levers=("numbing gel", "quiet drills", "ceiling screens", "weighted blankets", "guided breathing"),
        promise="emergency treatment on a Sunday",
        means=("the family plan", "a doctor's referral", "the nurse hotline"),
        practice="books children in the morning",
        reworded="see children before lunch",
        reasons=(
            "tired youngsters grow anxious",
            "the paediatric specialist leaves at noon",
            "schools hold sports in the afternoon",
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
        levers=(
            "spaced repetition",
            "conversation partners",
            "mock tests",
            "graded readers",
            "dictation drills",
        ),
        promise="fluency within a year",
        means=("private tutoring", "a homestay abroad", "the intensive track"),
        practice="bans dictionaries during lessons",
        reworded="make pupils put their dictionaries away",
        reasons=(
            "inferring from context strengthens memory",
            "page turning interrupts discussion",
            "literal translation breeds errors",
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
        levers=("belay sensors", "thicker mats", "buddy checks", "floor marshals", "induction videos"),
        promise="a place in the winter league",
        means=("a coach's nomination", "the qualifier round", "a team entry"),
        practice="resets its routes every fortnight",
        reworded="change the routes twice a month",
        reasons=(
            "chalk and grease make the grips slippery",
            "regulars get bored of familiar problems",
            "loose bolts need inspection",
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
        levers=(
            "tracking mounts",
            "bifacial modules",
            "robotic cleaning",
            "reflective gravel",
            "string inverters",
        ),
        promise="a fixed tariff for neighbours",
        means=("a community share", "a smart meter", "the founders' bond"),
        practice="grazes sheep under its panels",
        reworded="let sheep wander among the rows",
        reasons=(
            "tall grass casts shade",
            "mowers fling stones at the glass",
            "the lease requires agricultural activity",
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
        levers=("timed tickets", "floor arrows", "evening openings", "crowd sensors", "extra cloakrooms"),
        promise="a seat at the curator's lecture",
        means=("a friends' subscription", "a teacher's badge", "a donor invitation"),
        practice="rotates its tapestries each season",
        reworded="swap the tapestries several times a year",
        reasons=(
            "hanging stretches the fibres",
            "daylight bleaches the dyes",
            "lenders expect their pieces back",
        ),
        slogan="Something fresh on every wall",
    ),
)

TOPICS = {"train": _TRAIN, "test": _TEST}

# An organisation's name is a start and an end. No two names in a task have the same start.
NAME_STARTS = "Nor Tess Quil Zan Hal Kel Orv Ulm Jor Yar Wyn Dov Esk Ixl Bry Fen".split()
NAME_ENDS = "vane aly ora wick dell mont ira holt anto bury issa ovia stead ara leigh undo".split()
