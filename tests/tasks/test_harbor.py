"""Reading Harbor's folders, which runs nothing."""

# ruff: noqa: E501

import codecs
import os
from pathlib import Path

import gymnasium as gym
import pytest

from tests.agent_tasks import SUM, write_task
from verifenv import InputError
from verifenv.tasks.harbor import find_task_folders, read_task
from verifenv.tasks.harbor.images import with_base


def read(**changes):
    return read_task(write_task(**changes).resolve())


def compose(service):
    return {
        "files": {
            "environment/Dockerfile": "FROM a\n",
            "environment/docker-compose.yaml": f"services:\n  {service}\n",
        }
    }


def dockerfile(text):
    return {"files": {"environment/Dockerfile": text}}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (compose("main: {volumes: ['/:/host']}"), "refused.*mounts of the host"),
        (compose("db: {privileged: true}"), "refused.*'db'.*privileged"),
        (compose("main: {pid: host}"), "refused.*host's pid"),
        (compose("db: {image: postgres}"), "further services"),
        (compose("main: {extends: {file: other.yaml}}"), "sets 'extends'"),
        (compose("main: {environment: [HOME]}"), "host's variable 'HOME'"),
        (compose("main: ["), "not YAML"),
        (dockerfile("FROM a\nRUN \\\n  --network=host true\n"), "refused.*--network=host"),
        (dockerfile("FROM a\nRUN --mount=type=bind,source=../..,target=/h true\n"), "refused"),
        (dockerfile("FROM oci-archive:/home/a.tar\n"), "refused"),
        ({"config": '[verifier.env]\nKEY = "${API_KEY}"\n'}, "host's variable 'API_KEY'"),
        ({"config": '[environment.env]\n"A;B" = "1"\n'}, "no shell can hold"),
        ({"config": '[environment]\ndocker_image = "--privileged"\n'}, "docker_image"),
        ({"config": '[agent]\nuser = "a b"\n'}, "agent.user"),
        ({"config": "[environment]\ngpus = 1\n"}, "accelerator"),
        ({"config": '[[steps]]\nname = "one"\n'}, "several steps"),
        ({"config": 'artifacts = ["../x"]\n'}, r"'\.\.'"),
        ({"config": "[verifier]\ntimeout_sec = 'long'\n"}, "task.toml: verifier.timeout_sec"),
        ({"config": "[verifier"}, "not TOML"),
        ({"config": None}, "no task.toml"),
        ({"instruction": " \n"}, "empty"),
        ({"instruction": "x" * 1_000_001}, "over 1,000,000 bytes"),
        ({"test": None}, "no tests/test.sh"),
        ({"test": "#!/bin/bash\r\ntrue\r\n"}, "Windows line ends"),
    ],
)
def test_what_cannot_or_may_not_be_run_is_refused_with_its_cause(changes, message):
    with pytest.raises(InputError, match=message):
        read(**changes)


@pytest.mark.parametrize("place", ["environment/link", "tests/link", "solution/link", "link"])
@pytest.mark.parametrize("target", ["/etc/passwd", "../../../outside"])
def test_a_link_that_leaves_the_folder_is_refused(place, target):
    (write_task() / place).symlink_to(target)
    with pytest.raises(InputError, match=f"The task sum cannot be played.*'{place}' leaves"):
        gym.make("Workspace-v0", tasks="tasks")


def test_a_pipe_is_refused_before_it_is_read():
    os.mkfifo(write_task() / "environment/pipe")
    with pytest.raises(InputError, match="neither a file nor a folder"):
        read()


def test_files_as_people_save_them():
    marked = "<!-- BENCHMARK canary GUID 1 -->\n\n" + SUM
    config = codecs.BOM_UTF8 + b'version = "1.0"\r\n[environment]\r\nmemory = "2G"\r\nunknown = 1\r\n'
    task = read(instruction=marked.replace("\n", "\r\n").encode("utf-16"), config=config)
    assert (task.instruction, task.config.environment.megabytes) == (SUM, 2048)


def test_a_compose_file_may_set_variables_and_the_folder():
    environment = read(**compose("main: {environment: [A=1], working_dir: /work}")).config.environment
    assert (environment.env, environment.workdir) == ({"A": "1"}, "/work")


def test_tasks_are_found_at_any_depth_but_not_among_those_set_aside():
    for folder in ("all/b", "all/group/a", "all/to-rewrite/c", "all/.git/d"):
        write_task(folder)
    assert [folder.name for folder in find_task_folders("all")] == ["a", "b"]
    assert [folder.name for folder in find_task_folders(["all/to-rewrite", Path("all/b")])] == ["b", "c"]
    write_task("all/other/a")
    with pytest.raises(InputError, match="share"):
        find_task_folders("all")
    with pytest.raises(InputError, match="holds no task"):
        find_task_folders("all/b/tests")


@pytest.mark.parametrize(
    ("text", "replaced"),
    [
        ("from --platform=linux/amd64 ubuntu:24.04 as one\nFROM one\n", "from --platform=linux/amd64 base as one\nFROM one\n"),
        ("ARG IMAGE=held\nFROM ${IMAGE}\nFROM scratch\n", "ARG IMAGE=held\nFROM ${IMAGE}\nFROM scratch\n"),
        ("FROM a\nRUN python3 <<EOF\nfrom os import sep\nEOF\n", "FROM base\nRUN python3 <<EOF\nfrom os import sep\nEOF\n"),
        ('FROM a\nRUN python3 -c "\\\nfrom os import sep"\n', 'FROM base\nRUN python3 -c "\\\nfrom os import sep"\n'),
    ],
)  # fmt: skip
def test_the_base_image_replaces_only_images_that_are_not_held(text, replaced):
    assert with_base(text, "base", lambda name: name == "held") == replaced


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tasks": "missing"}, "missing is none"),
        ({"comand_timeout": 1}, "Did you mean 'command_timeout'"),
        ({"max_commands": 0}, "max_commands must"),
        ({"base_image": "a b"}, "image's name"),
        ({"build": "no"}, "True or False"),
        ({"unsandboxed": True}, "only in a sandbox"),
    ],
)
def test_bad_settings_fail_at_once(options, message):
    with pytest.raises(InputError, match=message):
        gym.make("Workspace-v0", **{"tasks": write_task(), **options})
