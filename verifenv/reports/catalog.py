"""What is on offer: environments, verifiers and policies."""

from typing import Any

from verifenv.envs.registry import ENVIRONMENTS
from verifenv.policies.catalog import REFERENCE_POLICIES
from verifenv.reports.layout import Page, Row, table
from verifenv.verifiers.registry import BUILT_IN


def catalog() -> dict[str, Any]:
    return {
        "environments": [
            {"id": env_id, "interfaces": list(entry.interfaces), "description": entry.description}
            for env_id, entry in ENVIRONMENTS.items()
        ],
        "verifiers": [{"name": name, "description": entry.description} for name, entry in BUILT_IN.items()],
        "policies": [
            {
                "name": name,
                "environments": [env_id for env_id, e in ENVIRONMENTS.items() if e.family in policy.families],
                "description": policy.description,
            }
            for name, policy in REFERENCE_POLICIES.items()
        ],
    }


def catalog_page(document: Row) -> Page:
    environments = [(e["id"], ", ".join(e["interfaces"]), e["description"]) for e in document["environments"]]
    verifiers = [(v["name"], v["description"]) for v in document["verifiers"]]
    policies = [
        (
            p["name"],
            ", ".join(dict.fromkeys(env_id.split("-")[0] for env_id in p["environments"])),
            p["description"],
        )
        for p in document["policies"]
    ]
    return [
        *table("Environments", ("id", "interfaces", "what it is"), environments),
        *table("Verifiers", ("name", "what it checks"), verifiers),
        *table("Reference policies", ("name", "plays", "what it does"), policies),
    ]
