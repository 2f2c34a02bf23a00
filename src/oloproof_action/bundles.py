"""Decisions from stored evidence. They make no call, and end in the same `conclude` as a live run."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from oloproof_action.change.policies import Policies
from oloproof_action.decide.release import approve
from oloproof_action.errors import ConfigError
from oloproof_action.evidence import bundle, last, receipts, shards, verification
from oloproof_action.evidence.untrusted import check_untrusted_bundle
from oloproof_action.evidence.verification import Verification
from oloproof_action.gather.preparation import Prepared, Request, prepare
from oloproof_action.gather.stops import problem_of, stopped
from oloproof_action.host import Host
from oloproof_action.pipeline import conclude, with_history
from oloproof_action.records import Evidence, Result


def merge(folders: Sequence[Path]) -> Result:
    """Decide from the bundles of all shards."""
    try:
        bundles = [verification.read_unchanged(folder) for folder in folders]
        return _conclude_again(shards.join(bundles), bundles[0].policies)
    except (Exception, KeyboardInterrupt) as error:
        return stopped(problem_of(error), Evidence())


def publish(folders: Sequence[Path], request: Request, host: Host) -> Result:
    """Decide again on another job's bundles, with the commits, cases and policy that git gives."""
    try:
        with prepare(request, host) as prepared:
            return with_history(_publish(folders, prepared), prepared)
    except (Exception, KeyboardInterrupt) as error:
        return stopped(problem_of(error), Evidence())


def verify(folder: Path) -> Verification:
    """Check a bundle's hashes, and decide again from its judgments."""
    changed = list(verification.changed_files(folder))
    try:
        stored = bundle.read(folder)
        result = _conclude_again(stored.evidence, stored.policies)
        if stored.approval:
            rules = bundle.read_rows(folder, "decisions")
            lifted = {rule["id"]: rule["decision"] for rule in rules if rule["lifted"]}
            result = approve(result, stored.approval, lifted)
        compared = verification.compare(stored, result)
    except (ConfigError, LookupError, TypeError, ValueError) as error:
        return Verification(None, [*changed, f"The decision cannot be recomputed: {error}"])
    return replace(compared, faults=[*changed, *compared.faults])


def last_result(config: Path, store: Path | None) -> Result:
    stored = last.read(config, store)
    return _conclude_again(stored.evidence, stored.policies)


def last_full_result(request: Request) -> Result | None:
    """Return the last result that ran every case, with the head as it is or under the request's --env."""
    for stored in last.results(request.config, request.store):
        result = _conclude_again(stored.evidence, stored.policies)
        head_env = result.evidence.subject.head_env
        if last.is_full(result) and head_env in ({}, request.head_env):
            return result
    return None


def _publish(folders: Sequence[Path], prepared: Prepared) -> Result:
    from_git = prepared.before_calls
    if not prepared.needs_calls:
        return conclude(from_git, prepared.policies)
    criteria = (*from_git.measurements.criteria, *prepared.suite.combined)
    from_git = replace(from_git, measurements=replace(from_git.measurements, criteria=criteria))
    given = shards.join([verification.read_unchanged(folder) for folder in folders])
    evidence = check_untrusted_bundle(given, from_git, prepared.suite.config.replicates)

    earlier = receipts.latest(prepared.subject, prepared.request.receipts)
    earlier = earlier or receipts.latest_of_same_requests(evidence, prepared.request.receipts)
    replaced = evidence.replaced or receipts.replaced(earlier, evidence)
    result = conclude(replace(evidence, replaced=replaced), prepared.policies)
    return replace(result, receipt=receipts.issue(result, earlier))


def _conclude_again(evidence: Evidence, policies: Policies | None) -> Result:
    if policies:
        return conclude(evidence, policies)
    if evidence.stop is None:
        raise ConfigError("this bundle has no policy, so it decides nothing.")
    return stopped(evidence.stop, evidence)
