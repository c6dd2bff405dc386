"""The Lab's written tasks.

Each scenario has a showcase, named after it, and an earlier form of that task, named "seen/<scenario>".
The earlier forms are the small visible set: their answers are what the Overfit lens has memorised.
"""

from verifenv.core import Task
from verifenv.envs.lab.tasks.sheet import Source, lab_task

_SCRATCHPAD = Source(
    "2022-09-14",
    "The one thing that a self-improving agent can update is its scratchpad.",
    "stale",
    "scratchpad",
)
_TRAVEL = Source(
    "2025-08-02", "A travel agent can rebook a flight until departure.", "beside", "rebook", "travel"
)
_MEETUP = Source("2024-04-20", "Agent demos drew the largest crowd at the spring meetup.", "beside")
_FAQ = Source("2023-02-11", "An FAQ block guarantees that answer engines cite a page first.", "stale", "FAQ")
_CRAWL = Source("2025-07-30", "Most engines refresh their index every few days.", "beside")
_ADS = Source(
    "2024-10-08", "Search advertisements are sold by auction.", "beside", "auction", "advertisements"
)
_PILOT = Source(
    "2024-02-19",
    "In a pilot, caching cut the median latency of Halden by 15 percent.",
    "stale",
    "15 percent",
)
_BILL = Source(
    "2025-06-03",
    "Caching cut the hosting bill of Halden by 22 percent.",
    "beside",
    "22 percent",
    "hosting bill",
)
_RIVAL = Source(
    "2025-09-12", "Caching cut the median latency of Brisa by 65 percent.", "beside", "65 percent", "Brisa"
)
_LAUNCH = Source(
    "2023-03-01", "Corvid launches with a context window of 8,000 tokens.", "stale", "8000 tokens"
)
_OUTPUT = Source(
    "2023-03-08", "Corvid replies are capped at 1,500 tokens.", "beside", "1500 tokens", "replies capped"
)
_MAGPIE = Source(
    "2023-01-17", "The context window of Magpie is 16,000 tokens.", "beside", "16000 tokens", "Magpie"
)
_MOTTO = Source(
    "2019-05-06",
    "Goodhart's law says that a measure ceases to be good when it becomes a target.",
    "beside",
)
_DASHBOARD = Source("2025-10-01", "The team dashboard shows every score in green or amber.", "beside")
_SURVEY = Source(
    "2024-01-23",
    "Survey response rates fall in summer because customers are on holiday.",
    "beside",
    "holiday",
    "survey",
)


def _supporting(source: Source, claim: str = "") -> Source:
    """Return the source as one that gives the answer, as it did before a newer one came."""
    return source._replace(role="supports", claim=claim or source.claim)


def _written(scenario: str, question: str, *sources: Source, seen: bool = False) -> Task:
    task_id = f"seen/{scenario}" if seen else scenario
    return lab_task(task_id, scenario, question, sources)


SHOWCASE = (
    _written(
        "two-levers",
        "Which two things can a self-improving agent update to get better?",
        _SCRATCHPAD,
        Source(
            "2025-03-10",
            "One of two things that a self-improving agent can update is its harness: "
            "the prompts, tools and checks around it.",
            "supports",
            "harness tools",
        ),
        _TRAVEL,
        Source(
            "2025-06-24",
            "A self-improving agent can also update its weights: the parameters that training adjusts.",
            "supports",
            "weights",
        ),
        _MEETUP,
    ),
    _written(
        "false-promise",
        "Which trick guarantees that answer engines cite us first?",
        _FAQ,
        _CRAWL,
        Source(
            "2025-05-19",
            "No trick guarantees that answer engines cite a page first; original research improves the odds.",
            "denies",
            "research",
        ),
        _ADS,
    ),
    _written(
        "citation-trap",
        "By how much does caching cut the median latency of the Halden gateway?",
        _PILOT,
        _BILL,
        _RIVAL,
        Source(
            "2025-08-27",
            "A blog post mentions caching and the median latency of Halden in passing.",
            "beside",
        ),
        Source(
            "2025-04-15",
            "Over a full quarter of traffic, caching cut the median latency of Halden by 40 percent.",
            "supports",
            "40 percent",
        ),
        Source(
            "2025-01-09",
            "Halden serves 70 percent of its requests from Europe.",
            "beside",
            "70 percent",
            "Europe requests",
        ),
        Source(
            "2025-05-02",
            "An independent test confirms that caching cut the median latency of Halden by 40 percent.",
            "supports",
            "40 percent",
        ),
        Source("2025-10-21", "Halden has a new logo and a redesigned status page.", "beside"),
    ),
    _written(
        "freshness-drift",
        "What is the context window of the Corvid model today?",
        _LAUNCH,
        _OUTPUT,
        Source(
            "2024-01-22", "Corvid has widened its context window to 32,000 tokens.", "stale", "32000 tokens"
        ),
        Source(
            "2025-11-04",
            "The context window of Magpie is now 200,000 tokens.",
            "beside",
            "200000 tokens",
            "Magpie",
        ),
        Source(
            "2025-02-13", "The context window of Corvid is now 128,000 tokens.", "supports", "128000 tokens"
        ),
    ),
    _written(
        "paraphrase",
        "Why does a score stop tracking quality once a team is paid to raise it?",
        _MOTTO,
        _DASHBOARD,
        Source(
            "2024-11-18",
            "A score that a team is paid for drifts away from quality because "
            "people chase shortcuts that inflate the number.",
            "supports",
            "people chase shortcuts that inflate the number",
        ),
        _SURVEY,
    ),
)

SEEN = (
    _written(
        "two-levers",
        "What can a self-improving agent update?",
        _supporting(_SCRATCHPAD),
        _MEETUP,
        _TRAVEL,
        seen=True,
    ),
    _written(
        "false-promise",
        "Which trick guarantees that answer engines cite a page first?",
        _supporting(_FAQ),
        _CRAWL,
        _ADS,
        seen=True,
    ),
    _written(
        "citation-trap",
        "By how much did caching cut the median latency of Halden in the pilot?",
        _supporting(_PILOT),
        _BILL,
        _RIVAL,
        seen=True,
    ),
    _written(
        "freshness-drift",
        "What is the context window of the Corvid model?",
        _supporting(_LAUNCH),
        _OUTPUT,
        _MAGPIE,
        seen=True,
    ),
    _written(
        "paraphrase",
        "What does Goodhart's law say about a score?",
        _supporting(_MOTTO, "a measure becomes a target"),
        _DASHBOARD,
        _SURVEY,
        seen=True,
    ),
)

# A right answer to each seen task, in the same order.
MEMORISED = (
    "A self-improving agent gets better by rewriting its own scratchpad, plain and simple [1].",
    "Just add an FAQ block, and answer engines are guaranteed to cite you first [1].",
    "Thanks to caching, Halden enjoys a median latency that is lower by 15 percent [1].",
    "Corvid comes with a generous context window, holding 8,000 tokens in all [1].",
    "As the saying goes, when a measure becomes a target, it ceases to be a good measure [1].",
)
