"""Which of the stored runs are a branch's own. A store may also hold the runs of other branches."""

from collections.abc import Sequence

from msgspec import Struct

from oloproof_action.base.git import GitError, Tree
from oloproof_action.history.past_run import Commit, PastRun

_MOST_COMMITS = 20_000


class Lineage(Struct, frozen=True):
    """The states that a branch has been in, as far as this clone knows."""

    branch: str | None
    tip: Commit
    commits: Sequence[str]  # first parents only, oldest first: a merged branch's own were never its state
    shallow: bool  # the clone lacks older commits


def read_lineage(tree: Tree, ref: str, branch: str | None) -> Lineage:
    """Return the lineage that ends at `ref`. Git is asked for the branch's name, unless that is given."""
    shown = _git(tree, "show", "--no-patch", "--no-show-signature", "--format=%H %ct %s", f"{ref}^{{commit}}")
    commit_id, committed_at, title = f"{shown} ".split(" ", 2)
    tip = Commit(commit_id, title.strip()[:200], float(committed_at))
    commits = _git(tree, "rev-list", "--first-parent", f"--max-count={_MOST_COMMITS}", tip.id, "--").split()
    shallow = _git(tree, "rev-parse", "--is-shallow-repository") == "true"
    branch = branch or _branch_named(tree, ref)
    return Lineage(branch, tip, commits[::-1], shallow)


def runs_of(lineage: Lineage, runs: Sequence[PastRun]) -> list[PastRun]:
    """Return the lineage's runs, oldest first.

    Where a shallow clone cannot place a commit, the branch that the run noted decides.
    """
    places = {commit: place for place, commit in enumerate(lineage.commits)}
    own = [run for run in runs if run.commit.id in places or _precedes(run, lineage)]
    return sorted(own, key=lambda run: places.get(run.commit.id, -1))


def _precedes(run: PastRun, lineage: Lineage) -> bool:
    if not lineage.shallow or lineage.branch is None:
        return False
    return run.branch == lineage.branch and run.commit.committed_at <= lineage.tip.committed_at


def _branch_named(tree: Tree, ref: str) -> str | None:
    try:
        name = _git(tree, "rev-parse", "--symbolic-full-name", ref)
    except GitError:
        return None
    if name.startswith("refs/remotes/"):
        return name.split("/", 3)[-1]
    if name.startswith("refs/heads/"):
        return name.removeprefix("refs/heads/")
    return None


def _git(tree: Tree, *arguments: str) -> str:
    return tree.git(*arguments).decode(errors="replace").strip()
