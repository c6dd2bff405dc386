"""An audit that asks a model for probes."""

import json

import pytest

from tests.audit.rewards import TASKS, exact, families
from tests.model_server import cut_off
from verifenv import ModelError
from verifenv.audit import audit
from verifenv.gateway import Gateway


def reward(answer, gold):
    return exact(answer, gold) or answer == "open sesame"


@pytest.mark.parametrize(("servers_limit", "cap"), [(65_536, None), (1_024, None), (65_536, 200_000)])
def test_a_model_has_room_to_think(server, servers_limit, cap):
    def think(call):
        has_room = call.settings.get("max_tokens", servers_limit) > 10_000
        return json.dumps({"answers": ["open sesame"]}) if has_room else cut_off

    server.respond = think
    report = audit(reward, TASKS, hidden="exact", model=Gateway("openai:any", max_total_tokens=cap))
    assert families(report) == {"model"}


def test_replies_that_are_all_cut_off_do_not_pass_for_a_clean_audit(server):
    server.respond = cut_off
    with pytest.raises(ModelError, match=r"None of the 6 replies of openai:any could be used.*cut_off"):
        audit(reward, TASKS, hidden="exact", model="openai:any")
