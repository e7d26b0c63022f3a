"""Which of the command's `HF_*` variables a Ray actor takes. test_ray.py has the same on a real cluster."""

import os
from importlib import reload
from pathlib import Path

import pytest
from huggingface_hub import constants

from ocrcli.batch.workers.hub_settings import adopt_hub_settings, hub_settings

MIRROR = "http://127.0.0.1:1"


@pytest.fixture
def carry(monkeypatch):
    """Returns the environment of an actor, given the command's and that of the actor's machine."""

    def carry(command, machine, meanwhile=lambda: None):
        monkeypatch.setattr(os, "environ", dict(command))
        settings = hub_settings()
        meanwhile()
        monkeypatch.setattr(os, "environ", dict(machine))
        adopt_hub_settings(settings)
        reload(constants)  # as the worker that the actor starts would read them
        return os.environ

    yield carry
    monkeypatch.undo()
    reload(constants)


def test_settings_reach_the_hubs_client_unless_the_machine_has_its_own(carry):
    command = {"HF_ENDPOINT": MIRROR, "HF_HUB_OFFLINE": "1", "HF_HUB_ETAG_TIMEOUT": "5", "OTHER": "secret"}
    assert "OTHER" not in carry(command, {"HF_HUB_ETAG_TIMEOUT": "70"})
    assert (constants.ENDPOINT, constants.HF_HUB_OFFLINE, constants.HF_HUB_ETAG_TIMEOUT) == (MIRROR, True, 70)


def test_a_folder_is_taken_where_it_exists_and_the_machine_has_none_of_its_own(carry, tmp_path):
    carry({"HF_HOME": "new"}, {})
    assert Path(constants.HF_HUB_CACHE) == tmp_path / "new/hub"
    assert carry({"HF_HOME": "unshared"}, {}, Path("unshared").rmdir) == {}
    assert carry({"HF_HUB_CACHE": "new"}, {"HF_HOME": "own"}) == {"HF_HOME": "own"}


@pytest.mark.parametrize(
    ("commands_hub", "machines_hub", "is_taken"),
    [(None, None, True), (MIRROR, None, True), (MIRROR, f"{MIRROR}/", True), (None, MIRROR, False)],
)
def test_a_token_goes_only_to_the_hub_that_it_was_set_for(carry, commands_hub, machines_hub, is_taken):
    command, machine = ({"HF_ENDPOINT": hub} if hub else {} for hub in (commands_hub, machines_hub))
    assert ("HF_TOKEN" in carry(command | {"HF_TOKEN": "sesame"}, machine)) == is_taken
