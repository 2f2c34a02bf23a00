"""`cases add` and `cases accept`: the commands that write to a dataset."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

from oloproof_action.base.text import count, some
from oloproof_action.base.values import Json
from oloproof_action.cli.printing import local_host, show, warn
from oloproof_action.errors import ConfigError
from oloproof_action.evidence import last
from oloproof_action.grow import adding, jsonl
from oloproof_action.grow.accepting import Acceptance, acceptances, edited_dataset, new_keys
from oloproof_action.grow.rows import with_keys
from oloproof_action.suite.cases import read_cases
from oloproof_action.suite.suite import Layout, load_config, open_repository, working_suite


def add(
    file: Path,
    source: str,
    columns: Sequence[str],
    sample: int | None,
    seed: int,
    to: Path | None,
    config: Path,
) -> None:
    _require_words(source, "--source says where these came from, such as 'support chat, May'.")
    with open_repository(config, local_host()) as (repository, path):
        tree = repository.working_tree()
        layout = Layout(tree, path, load_config(tree, path).value)  # the dataset may still be empty
        contents = _dataset_contents(layout)
        target = _target(layout, list(contents), to)
    datasets = {name: content for name, content in contents.items() if content.strip()}
    own_names = layout.config.columns
    cases, _ = read_cases(datasets, own_names)
    log = adding.read_log(file, adding.parse_columns(columns), own_names)
    new = adding.additions(log, cases, sample, seed)
    if not new.rows:
        show(f"Nothing was added: the suite has every input in {file}.")
        return
    rows = adding.as_cases(new.rows, cases, source.strip(), date.today())
    written = [with_keys({}, row, own_names) for row in rows]
    if jsonl.is_jsonl(target):
        content = jsonl.with_rows_added(contents[target], written)
        read_cases(datasets | {target: content}, own_names)  # nothing is written that would not load
        jsonl.save(layout.tree.root / target, content)
        ids = [row["id"] for row in rows]
        added = count(len(ids), "case")
        show(f"Added {added} to {_near(layout, target)}: {some(ids)}.")
    else:
        _print_instead(layout, target, "Add these to it, or to a .jsonl file listed under `dataset`", written)
    notices = [*_about(new), *log.notices, adding.shape_notice(rows, cases)]
    for notice in filter(None, notices):
        warn(notice)


def accept(
    ids: Sequence[str], rationale: str, policy_version: str | None, config: Path, store: Path | None
) -> None:
    _require_words(rationale, "--rationale says why the new answer is right, for whoever reviews it.")
    if policy_version is not None:
        _require_words(policy_version, "--policy-version is empty. Give the new version, or leave it out.")
    with working_suite(config, local_host()) as suite:
        _require_dataset(suite)
        accepted = acceptances(suite, ids, last.measurements(config, store))
    by_file: dict[str, list[Acceptance]] = defaultdict(list)
    for each in accepted:
        show(*_change(each))
        if each.is_new:
            by_file[str(each.case.file)].append(each)
    remarks = {"rationale": rationale.strip()}
    if policy_version:
        remarks["policy_version"] = policy_version.strip()
    edited = {}  # all are made before any is saved, so that a refusal changes nothing
    for path in filter(jsonl.is_jsonl, by_file):
        edited[path] = edited_dataset(suite, path, by_file[path], remarks)
    for path, own in by_file.items():
        if path in edited:
            jsonl.save(suite.tree.root / path, edited[path])
            answers = count(len(own), "answer")
            show(f"Accepted {answers} in {_near(suite, path)}.")
        else:
            rows = [with_keys({}, new_keys(each, remarks), suite.config.columns) for each in own]
            _print_instead(suite, path, "Set these in it yourself", rows)


def _require_words(text: str, complaint: str) -> None:
    on_one_line = text.replace("\n", "").replace("\t", "")
    if not text.strip() or not on_one_line.isprintable():
        raise ConfigError(complaint)


def _require_dataset(layout: Layout) -> None:
    if not layout.config.datasets:
        raise ConfigError("a results system's cases are in its own tool's files. Edit those.", layout.path)


def _dataset_contents(layout: Layout) -> dict[str, bytes]:
    """Return each dataset by its path. A JSONL file that is yet to be made counts as empty."""
    contents = {}
    for name in layout.dataset_files:
        path = layout.locate(name)
        in_repository = not path.startswith(("../", "/"))
        can_be_made = in_repository and jsonl.is_jsonl(path)
        if can_be_made and not os.path.lexists(layout.tree.root / path):
            contents[path] = b""
        else:
            contents[path] = layout.read(name)
    return contents


def _target(layout: Layout, paths: Sequence[str], to: Path | None) -> str:
    """Return the dataset to add to: the one that was named, or else the only one that can be meant."""
    _require_dataset(layout)
    writable = [path for path in paths if jsonl.is_jsonl(path)]
    choices = writable or paths[:1]
    if to is not None:
        choices = [path for path in paths if (layout.tree.root / path).resolve() == to.resolve()]
    if len(choices) != 1:
        names = some([_near(layout, path) for path in paths], 10)
        raise ConfigError(f"name one of the suite's datasets with --to: {names}")
    return choices[0]


def _about(new: adding.Additions) -> Iterator[str]:
    if new.known:
        yield f"Skipped {count(new.known, 'row')} that the suite has, or that the file repeats."
    if new.unsampled:
        yield f"The sample left out {count(new.unsampled, 'new input')}."
    without = sum("expected" not in row for row in new.rows)
    if without:
        yield (
            f"Without an expectation: {without:,}. Evaluators that need one skip them until you write it, "
            "or run them and use `cases accept`."
        )


def _change(accepted: Acceptance) -> Iterator[str]:
    case = accepted.case
    yield f"{case.id} (critical)" if case.critical else case.id
    yield f"  Input     {jsonl.as_line(case.input)}"
    if case.expected is not None:
        yield f"  Expected  {jsonl.as_line(case.expected)}"
    if accepted.is_new:
        yield f"  Now       {jsonl.as_line(accepted.expected)}"
    else:
        yield "  The last answer gives no new expectation, so this case is left as it was."
    if accepted.by_hand:
        yield f"  It still fails {some(accepted.by_hand)}, whose expectation only you can write."


def _print_instead(layout: Layout, path: str, advice: str, rows: Sequence[Json]) -> None:
    warn(f"Only JSONL is written, so {_near(layout, path)} is as it was. {advice}:")
    for row in rows:
        print(jsonl.as_inert_line(row))


def _near(layout: Layout, path: str) -> str:
    return os.path.relpath(layout.tree.root / path)
