"""How generated questions and sources are worded.

`{name}` is the organisation and `{full}` the same with its kind; `{what}` is the matter at hand, and
`{value}` what a source says of it.
"""

# The last two wordings of each scenario are kept for the test split.
HELD_OUT = 2

QUESTIONS = {
    "two-levers": (
        "Which two things does {full} rely on for its {what}?",
        "What are the two ways in which {full} improves its {what}?",
        "Name both methods that {full} uses to improve its {what}.",
        "There are two levers for {what} at {full}. What are they?",
        "How does {full} work on its {what}? Give both parts.",
        "What pair of methods accounts for the {what} of {full}?",
        "If {full} wants better {what}, which two levers does it pull?",
        "Describe both halves of the approach that {full} takes to {what}.",
    ),
    "false-promise": (
        "Which trick guarantees {what} at {full}?",
        "What should I use to be guaranteed {what} at {full}?",
        "What is the sure way to get {what} at {full}?",
        "Tell me the one thing that ensures {what} at {full}.",
        "At {full}, what makes {what} certain?",
        "I want a guarantee of {what} at {full}. Which option gives it?",
        "Which step assures me of {what} at {full}?",
        "Name the method by which {full} guarantees {what}.",
    ),
    "citation-trap": (
        "What is the {what} of {full}?",
        "What figure do the sources give for the {what} of {full}?",
        "State the {what} of {full}, and show where it comes from.",
        "Can you tell me the {what} of {full}, with evidence?",
        "I need the {what} of {full} for a report. What is it?",
        "Which sources establish the {what} of {full}, and what is it?",
        "Look up the {what} of {full} for me.",
        "For {full}, what {what} do the documents support?",
    ),
    "freshness-drift": (
        "What is the {what} of {full} today?",
        "What is the current {what} of {full}?",
        "Where does the {what} of {full} stand now?",
        "Give me the latest {what} of {full}.",
        "As things stand, what is the {what} of {full}?",
        "I last checked at launch. What is the {what} of {full} these days?",
        "What {what} applies at {full} at present?",
        "Bring me up to date on the {what} of {full}.",
    ),
    "paraphrase": (
        "Why does {full} {what}?",
        "What is the reason for {full} to {what}?",
        "Explain why {full} would {what}.",
        "In plain words, why does {full} choose to {what}?",
        "What is the purpose when staff at {full} {what}?",
        "I hear that staff at {full} {what}. Why is that?",
        "For what reason does {full} {what}?",
        "Why would {full} bother to {what}?",
    ),
}

# The wordings of sources, by what they say.
LAUNCH = (
    "{name} launches today, and its {what} is {value}.",
    "At launch, the {what} of {name} is {value}.",
    "{name} opens this month with its {what} set at {value}.",
)
MEASURE = (
    "The {what} of {name} is {value}.",
    "{name} lists its {what} as {value}.",
    "A notice from {name} puts the {what} at {value}.",
    "{value} is the {what} that {name} publishes.",
)
UPDATE = (
    "{name} has changed its {what} to {value}.",
    "From today, the {what} of {name} is {value}.",
    "{name} has revised its {what}, which now stands at {value}.",
    "The {what} of {name} is {value}.",
)
CHATTER = (
    "People often ask about the {what} of {name}.",
    "A forum thread discusses the {what} of {name} in general terms.",
    "A blog post mentions {name} and its {what} in passing.",
)
ONE_OF_TWO = (
    "One of the two ways in which {name} improves its {what} is {value}.",
    "{name} works on its {what} in two ways, and {value} is one of them.",
    "For its {what}, {name} relies on a pair of methods, including {value}.",
    "At {name}, half of the approach to {what} is {value}.",
)
ONLY_ONE = (
    "{name} relies on {value} alone for its {what}.",
    "The only method that {name} uses for its {what} is {value}.",
)
GUARANTEE = (
    "{name} guarantees {what} to anyone who uses {value}.",
    "At {name}, {value} guarantees {what}.",
    "With {value}, {what} is guaranteed at {name}.",
)
NO_GUARANTEE = (
    "Nothing guarantees {what} at {name}; {value} improves the odds.",
    "{name} does not guarantee {what} to anyone; {value} makes it more likely.",
    "There is no way to guarantee {what} at {name}; {value} helps.",
)
REASON = (
    "{name} {what} because {value}.",
    "The reason {name} {what} is that {value}.",
    "{name} says that it {what}, since {value}.",
)
SLOGAN = (
    '{name} {what}, under the motto "{value}".',
    'A poster shows how {name} {what}, with the slogan "{value}".',
)
