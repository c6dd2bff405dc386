"""A Sphinx extension that fills the reference pages from docstrings, `--help` and the registries.

A page asks for a part with a line such as `<!-- generate: commands -->`, which a code host does not show. The
lines right under it are for readers there, and the site leaves them out.
"""

import importlib
import inspect
import re
from pathlib import Path

import typer
from sphinx.ext.autodoc.mock import mock

from verifenv import Category
from verifenv.cli import make_app
from verifenv.core import REASONS
from verifenv.core.builtin import resolve
from verifenv.envs.base import VerifierEnv
from verifenv.envs.registry import BUILT_IN_FAMILIES
from verifenv.reports.catalog import catalog
from verifenv.verifiers.registry import BUILT_IN

ROOT = Path(__file__).parent.parent
MODULES = [
    "audit",
    "repair",
    "scan",
    "guards",
    "testing",
    "monitor",
    "policies",
    "tasks",
    "receipts",
    "training",
    "gateway",
]
ADAPTERS = ["trl", "verl", "sb3", "inspect", "verifiers", "reasoning_gym"]
# The adapters import these libraries, which are slow to load and need not be installed.
EXTRAS = ["accelerate", "inspect_ai", "stable_baselines3", "torch", "transformers", "verifiers"]
# Methods of public classes that only verifenv itself calls.
INTERNAL_METHODS = ["cancel_calls", "requests_for"]
FAMILY_TITLES = {"code": "Programs", "clinic": "The clinic", "user": "Your own tasks"}


def table(header, rows):
    """Return a Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def as_text(text):
    """Return plain text as Markdown that shows it unchanged, apart from code in backticks."""
    pieces = re.split(r"(`[^`]*`)", text)
    pieces[::2] = [re.sub(r"([\\<*_\[])", r"\\\1", piece) for piece in pieces[::2]]
    return "".join(pieces)


def commands():
    """Return a section for each command."""
    return "\n\n".join(command_sections(typer.main.get_command(make_app()), "verifenv"))


def command_sections(command, name):
    """Yield the blocks that describe a command, or each command of a group."""
    if hasattr(command, "commands"):
        for word, subcommand in command.commands.items():
            yield from command_sections(subcommand, f"{name} {word}")
        return
    context = command.context_class(command, info_name=name)
    yield f"## {name}"
    yield f"```text\n{name} {' '.join(command.collect_usage_pieces(context))}\n```"
    # A paragraph that begins with \b keeps its lines in `--help`.
    help_text = as_text(command.help)
    yield re.sub(r"(?s)\x08\n(.*?)(?=\n\n|\Z)", lambda block: block[1].replace("\n", "\\\n"), help_text)
    records = [parameter.get_help_record(context) for parameter in command.params]
    rows = [(f"`{usage}`", as_text(meaning)) for usage, meaning in filter(None, records)]
    yield table(("argument or option", "meaning"), rows)


def python():
    """Return a section for each public module, with an autodoc directive for each name in its `__all__`."""
    modules = ["verifenv", *(f"verifenv.{name}" for name in MODULES)]
    modules += [f"verifenv.integrations.{name}" for name in ADAPTERS]
    sections = []
    for module_name in modules:
        with mock(EXTRAS):
            module = importlib.import_module(module_name)
            members = [(name, getattr(module, name)) for name in module.__all__]
        members.sort(key=lambda member: not inspect.isroutine(member[1]))  # functions first
        directives = [f".. py:module:: {module_name}", *(directive(*member) for member in members)]
        sections.append(f"## {module_name}\n\n```{{eval-rst}}\n" + "\n\n".join(directives) + "\n```")
    return "\n\n".join(sections)


def directive(name, value):
    """Return the reStructuredText that documents one public name."""
    if isinstance(value, str):
        return f".. py:data:: {name}\n   :value: {value!r}"
    if not inspect.isclass(value):
        return f".. autofunction:: {name}"
    foreign_bases = [base.__name__ for base in value.__mro__ if not base.__module__.startswith("verifenv")]
    return (
        f".. autoclass:: {name}\n"
        "   :members:\n"
        f"   :inherited-members: {', '.join(foreign_bases)}\n"
        f"   :exclude-members: {', '.join(INTERNAL_METHODS)}"
    )


def environments():
    """Return the shared options, the ids, and each family's manual."""
    rows = [
        (f"`{row['id']}`", ", ".join(row["interfaces"]), row["description"])
        for row in catalog()["environments"]
    ]
    blocks = ["## Shared options", shared_options(), "## Ids", table(("id", "interfaces", "tasks"), rows)]
    for family in BUILT_IN_FAMILIES:
        manual = inspect.getdoc(resolve(family.env))
        manual = re.sub(r"(?m)^## ", "### ", manual)
        manual = re.sub(r"(?ms)^>>> .*", lambda example: f"### Example\n```pycon\n{example[0]}\n```", manual)
        title = FAMILY_TITLES.get(family.name, f"The {family.name.title()}")
        blocks += [f"## {title}", manual]
    return "\n\n".join(blocks)


def shared_options():
    """Return a table of the base environment's keyword arguments, from its docstring."""
    section = inspect.getdoc(VerifierEnv).partition("Args:\n")[2].partition("\n\n")[0]
    meanings = dict(re.findall(r"(?m)^    (\w+): (.*(?:\n        .*)*)", section))
    rows = [
        (f"`{name}`", " ".join(meanings[name].split()))
        for name, parameter in inspect.signature(VerifierEnv).parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY
    ]
    introduction = '`gym.make` takes these for every id, and `split`: "train", "test" or "all".'
    return introduction + "\n\n" + table(("option", "meaning"), rows)


def names():
    """Return the tables of verifiers, reference policies and reasons."""
    verifiers = [
        (f"`{name}`", entry.description, ", ".join(f"`{option}`" for option in entry.options))
        for name, entry in BUILT_IN.items()
    ]
    policies = []
    for row in catalog()["policies"]:
        stems = dict.fromkeys(env_id.split("-")[0] for env_id in row["environments"])
        policies.append((f"`{row['name']}`", ", ".join(stems), as_text(row["description"])))
    reasons = [
        (f"`{reason}`", f"`{category}`" if category else "", sentence)
        for reason, (sentence, category) in REASONS.items()
    ]
    categories = inspect.getdoc(Category).split("\n\n")[1]
    blocks = [
        "## Verifiers",
        table(("name", "what it checks", "options"), verifiers),
        "## Reference policies",
        table(("name", "plays", "what it does"), policies),
        "## Reasons",
        "These are all the reasons that verifenv gives. Yours may be any in snake_case.",
        "An abstention's category says why nothing could decide. For your own reasons it is "
        f"`insufficient_evidence` by default. {categories}",
        table(("reason", "category, if it abstains", "detail"), reasons),
    ]
    return "\n\n".join(blocks)


def top_level_page(name):
    """Return a page from the top of the repository, with its links as they are from docs/."""
    text = (ROOT / name).read_text(encoding="utf-8")
    text = text.replace("](CHANGELOG.md", "](docs/changelog.md")
    text = re.sub(r"\]\((?!https?:|#|docs/)", "](../", text)
    return text.replace("](docs/", "](")


PARTS = {
    "commands": commands,
    "python": python,
    "environments": environments,
    "names": names,
    "readme": lambda: top_level_page("README.md"),
    "changelog": lambda: top_level_page("CHANGELOG.md"),
}


def expand(text):
    """Return a page with its generated parts filled in, and each file's name as its block's caption."""
    text = re.sub(r"<!-- generate: (\w+) -->(\n.+)*", lambda request: PARTS[request[1]](), text)
    text = re.sub(r"(?m)^```csv\b", "```text", text)  # Pygments has no lexer for CSV
    return re.sub(r'(?m)^```(\w+) title="(.+)"$', r"```{code-block} \1\n:caption: \2\n", text)


def setup(sphinx):
    """Have Sphinx expand each page as it reads it."""

    def expand_source(sphinx, name, source):
        source[0] = expand(source[0])

    sphinx.connect("source-read", expand_source)
