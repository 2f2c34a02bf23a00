"""Decisions from stored evidence. They make no call, and end in the same `conclude` as a live run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from oloproof_action.decide import release
from oloproof_action.errors import ConfigError
from oloproof_action.evidence import bundle, last, receipts, shards, verification
from oloproof_action.host import Host
from oloproof_action.pipeline import conclude
from oloproof_action.records import Evidence, Result
from oloproof_action.runs.preparation import Request, prepare
from oloproof_action.runs.stops import guarded, stopped
from oloproof_action.suite.change.policies import Policies


def merge(folders: Sequence[Path]) -> Result:
    def run() -> Result:
        bundles = [verification.read_unchanged(folder) for folder in folders]
        return _conclude_again(shards.join(bundles), bundles[0].policies)

    return guarded(run, Evidence())


def publish(folders: Sequence[Path], request: Request, host: Host) -> Result:
    """Decide again on another job's bundles, with the commits, cases and policy that git gives."""

    def run() -> Result:
        with prepare(request, host) as prepared:
            change, known = prepared.change, prepared.known
            if not prepared.needs_calls:
                return conclude(known, change.policies)
            given = shards.join([verification.read_unchanged(folder) for folder in folders])
            criteria = (*known.measurements.criteria, *change.head.combined)
            known = replace(known, measurements=replace(known.measurements, criteria=criteria))
            evidence = shards.vouched(given, known, change.head.config.replicates)
            earlier = receipts.latest(known.subject, request.receipts)
            replaced = evidence.replaced or receipts.replaced(earlier, evidence.measurements)
            result = conclude(replace(evidence, replaced=replaced), change.policies)
            return replace(result, receipt=receipts.issue(result, earlier))

    return guarded(run, Evidence())


def verify(folder: Path) -> tuple[Result | None, list[str]]:
    """The recomputed result, and everything that is wrong with the bundle."""
    faults = list(verification.changed_files(folder))
    try:
        stored = bundle.read(folder)
        result = _conclude_again(stored.evidence, stored.policies)
        if stored.approval:
            lifted = {rule.id: rule.decision for rule in bundle.read_link(folder, "decisions") if rule.lifted}
            result = release.approve(result, stored.approval, lifted)
        return result, [*faults, *verification.disagreements(stored, result)]
    except (ConfigError, LookupError) as error:
        return None, [*faults, f"The decision cannot be recomputed: {error}"]


def last_result(config: Path, store: Path | None) -> Result:
    stored = last.read(config, store)
    return _conclude_again(stored.evidence, stored.policies)


def _conclude_again(evidence: Evidence, policies: Policies | None) -> Result:
    if policies:
        return conclude(evidence, policies)
    if evidence.problem is None:
        raise ConfigError("this bundle has no policy, so it decides nothing.")
    return stopped(evidence.problem, evidence)
