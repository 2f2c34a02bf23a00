"""Whether the right documents were retrieved, and whether the answer cites what it was given."""

from collections.abc import Iterable
from math import log2

from oloproof_action.measure.check import PASSED, Grade, Unusable, brief, failed
from oloproof_action.measure.evaluators.artifacts import ArtifactCheck
from oloproof_action.records import Case
from oloproof_action.suite.artifacts import Unrecorded, identifier
from oloproof_action.suite.evaluators import CitationValidity, Retrieval
from oloproof_action.values import ABSENT, Json, dig


class RankingCheck(ArtifactCheck[Retrieval]):
    kinds = ("retrieval",)

    def expect(self, case: Case) -> Json:
        """Each relevant document's grade."""
        relevant = dig(case.expected, "relevant")
        if relevant in (ABSENT, None):
            return ABSENT
        if not isinstance(relevant, list) or not all(map(self._is_label, relevant)):
            chunk = ', "chunk_id": "3"' if self.spec.relevance_unit == "chunk" else ""
            wanted = f'expected.relevant like [{{"doc_id": "returns"{chunk}, "grade": 1}}]'
            raise Unusable(f"needs {wanted}, where grade is optional, but got {brief(relevant)}.")
        grades = {self._unit(label): label.get("grade", 1) for label in relevant}
        return {unit: grade for unit, grade in grades.items() if grade} or ABSENT

    def examine(self, expected: Json, output: Json) -> Grade:
        k, depth = self.spec.depth, self.artifacts.detail(output, "retrieval", "depth")
        candidates = self.artifacts.entries(output, "retrieval")
        if isinstance(depth, int) and depth < k:
            raise Unrecorded(f"the retrieval's depth is {depth}, and k is {k}: retrieve more, or lower k")
        ranks: dict[str, int] = {}  # further chunks of a document use up ranks and earn nothing
        for rank, candidate in enumerate(candidates[:k], 1):
            if (unit := self._unit(candidate)) in expected:
                ranks.setdefault(unit, rank)
        match self.spec.type:
            case "hit_rate":
                score = float(bool(ranks))
            case "recall":
                score = len(ranks) / len(expected)
            case "mrr":
                score = 1 / min(ranks.values()) if ranks else 0.0
            case "ndcg":
                ideal = _gain(enumerate(sorted(expected.values(), reverse=True)[:k], 1))
                score = min(_gain((rank, expected[unit]) for unit, rank in ranks.items()) / ideal, 1.0)
        if score == 1:
            return PASSED
        places = (
            f"{unit} is ranked {ranks[unit]}" if unit in ranks else f"{unit} is not in the first {k}"
            for unit in expected
        )
        return Grade(score, None, "; ".join(places)[:200])

    @property
    def _keys(self) -> tuple[str, ...]:
        return ("doc_id", "chunk_id") if self.spec.relevance_unit == "chunk" else ("doc_id",)

    def _unit(self, item: Json) -> str:
        entry = item if isinstance(item, dict) else {"doc_id": item}
        return "#".join(identifier(entry, key) for key in self._keys)

    def _is_label(self, label: Json) -> bool:
        if not isinstance(label, dict) or not all(
            isinstance(label.get(key), str | int) for key in self._keys
        ):
            return False
        return isinstance(grade := label.get("grade", 1), int | float) and grade >= 0


def _gain(graded: Iterable[tuple[int, float]]) -> float:
    return sum(grade / log2(rank + 1) for rank, grade in graded)


class CitationCheck(ArtifactCheck[CitationValidity]):
    kinds = ("context", "citations")

    def examine(self, expected: Json, output: Json) -> Grade:
        given = self.artifacts.documents(output, "context")
        cited = self.artifacts.documents(output, "citations")
        if invented := [name for name in cited if name not in given]:
            return failed(f"cites {brief(invented[0])}, which was not in its context")
        return failed("cites nothing") if self.spec.require_citations and not cited else PASSED
