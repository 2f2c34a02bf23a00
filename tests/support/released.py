"""The projects under tests/released/, as repositories. The script that made the fixtures used these too."""

import shutil
from pathlib import Path

import yaml

from support.hosts import Hosts
from support.project import Project
from support.provider import Reply, chat, passes_good_outputs

RELEASED = Path(__file__).parents[1] / "released"
CONFIGS = sorted(file.stem for file in (RELEASED / "configs").iterdir())


def judge(call):
    if call.path.endswith("/embeddings"):
        vectors = [[1, 0] if text == "yes" else [0, 1] for text in call.body["input"]]
        return Reply({"data": [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]})
    return passes_good_outputs(call)


def model_or_judge(call):
    """The model is wrong whenever it is told to hurry."""
    if call.body["model"] == "judge":
        return passes_good_outputs(call)
    prompt = call.body["messages"][0]["content"]
    label, quality = ("no", "bad") if prompt.startswith("Hurry") else ("yes", "good")
    return chat({"label": label, "text": f"A {quality} answer to {prompt}"})


def hosts_in(folder):
    return Hosts(model_or_judge, ["api.openai.com", "gateway.test"], folder)


def base_of(name, root, provider=None):
    project = Project(root)
    for file in project.root.glob("[!.]*"):
        file.unlink()
    project.environ |= {f"GIT_{who}_DATE": "2026-01-01T00:00:00Z" for who in ("AUTHOR", "COMMITTER")}
    if provider:
        # A verdict's key holds the judge's address, so that stays fixed and the mock is its proxy.
        project.environ["HTTP_PROXY"] = provider.url.removesuffix("/v1")
    if isinstance(provider, Hosts):
        project.environ |= provider.environ | {"OPENAI_API_KEY": "a-key-that-may-rotate"}
    _lay_over(project, name, "base")
    return project


def change_of(name, root, provider=None):
    """The base is `HEAD~`, and the head is `HEAD`."""
    project = base_of(name, root, provider)
    project.commit()
    _lay_over(project, name, "head")
    project.commit()
    return project


def configured(name, root):
    """The shop's files under one of the configs, committed."""
    project = base_of("shop", root)
    files = yaml.safe_load((RELEASED / "configs" / f"{name}.yaml").read_text())
    project.write("oloproof.yaml", yaml.safe_dump(files["config"]))
    project.write("release.yaml", yaml.safe_dump(files["policy"]))
    project.environ |= {"MODEL": "small", "KEY": "a-key-that-may-rotate"}
    project.commit()
    return project


def _lay_over(project, name, side):
    source = RELEASED / "projects" / name / side
    # A file's mode is part of a fingerprint, and must not depend on how this repository was unpacked.
    shutil.copytree(source, project.root, copy_function=shutil.copyfile, dirs_exist_ok=True)
