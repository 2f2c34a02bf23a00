"""Whether the right documents were retrieved, and whether the answer cites what it was given."""

from collections.abc import Iterable, Mapping
from math import log2

from oloproof_action.base.text import brief
from oloproof_action.base.values import ABSENT, Json, dig
from oloproof_action.measure.evaluator import PASSED, Answer, CannotGrade, Grade, failed
from oloproof_action.measure.evaluators.artifacts import ArtifactEvaluator
from oloproof_action.providers.artifacts import Unrecorded, identifier
from oloproof_action.records import Case
from oloproof_action.suite.evaluators import CitationValiditySpec, RetrievalSpec


class Retrieval(ArtifactEvaluator[RetrievalSpec]):
    kinds = ("retrieval",)

    def expect(self, case: Case) -> Json:
        """Return each relevant document's grade."""
        relevant = dig(case.expected, "relevant")
        if relevant in (ABSENT, None):
            return ABSENT
        if not isinstance(relevant, list) or not all(map(self._is_label, relevant)):
            raise CannotGrade(f"needs expected.relevant like {self._example}, but got {brief(relevant)}.")
        grades = {self._unit(label): _as_object(label).get("grade", 1) for label in relevant}
        return {unit: grade for unit, grade in grades.items() if grade} or ABSENT

    def grade_artifacts(self, answer: Answer) -> Grade:
        expected = answer.expected
        ranks = self._ranks(expected, answer.value)
        score = self._score(expected, ranks)
        if score == 1:
            return PASSED
        places = []
        for unit in expected:
            if unit in ranks:
                places.append(f"{unit} is ranked {ranks[unit]}")
            else:
                places.append(f"{unit} is not in the first {self.spec.depth}")
        return Grade(score, reason="; ".join(places)[:200])

    def _ranks(self, relevant: Mapping[str, float], output: Json) -> dict[str, int]:
        """Return each relevant unit's best rank in the first k. Its further chunks only use up ranks."""
        k = self.spec.depth
        candidates = self.artifacts.entries(output, "retrieval")
        depth = self.artifacts.detail(output, "retrieval", "depth")
        if isinstance(depth, int) and depth < k:
            raise Unrecorded(f"the retrieval's depth is {depth}, and k is {k}: retrieve more, or lower k")
        ranks: dict[str, int] = {}
        for rank, candidate in enumerate(candidates[:k], 1):
            unit = self._unit(candidate)
            if unit in relevant:
                ranks.setdefault(unit, rank)
        return ranks

    def _score(self, relevant: Mapping[str, float], ranks: Mapping[str, int]) -> float:
        if not ranks:
            return 0.0
        match self.spec.type:
            case "hit_rate":
                return 1.0
            case "recall":
                return len(ranks) / len(relevant)
            case "mrr":
                return 1 / min(ranks.values())
            case "ndcg":
                best_grades = sorted(relevant.values(), reverse=True)[: self.spec.depth]
                ideal = _discounted_gain(enumerate(best_grades, 1))
                ranked_grades = [(rank, relevant[unit]) for unit, rank in ranks.items()]
                actual = _discounted_gain(ranked_grades)
                return min(actual / ideal, 1.0)

    @property
    def _keys(self) -> tuple[str, ...]:
        return ("doc_id", "chunk_id") if self.spec.relevance_unit == "chunk" else ("doc_id",)

    @property
    def _example(self) -> str:
        if self.spec.relevance_unit == "chunk":
            return '[{"doc_id": "returns", "chunk_id": "3"}]'
        return '["returns"] or [{"doc_id": "returns", "grade": 2}]'

    def _unit(self, item: Json) -> str:
        """Return the id of a document, or of a chunk as DOCUMENT#CHUNK."""
        return "#".join(identifier(_as_object(item), key) for key in self._keys)

    def _is_label(self, label: Json) -> bool:
        label = _as_object(label)
        has_ids = all(isinstance(label.get(key), str | int) for key in self._keys)
        grade = label.get("grade", 1)
        return has_ids and isinstance(grade, int | float) and grade >= 0


def _as_object(entry: Json) -> Json:
    """Return a ranked candidate or a relevance label as an object, where it is a plain id."""
    return entry if isinstance(entry, dict) else {"doc_id": entry}


def _discounted_gain(ranked_grades: Iterable[tuple[int, float]]) -> float:
    return sum(grade / log2(rank + 1) for rank, grade in ranked_grades)


class CitationValidity(ArtifactEvaluator[CitationValiditySpec]):
    kinds = ("context", "citations")

    def grade_artifacts(self, answer: Answer) -> Grade:
        given = self.artifacts.documents(answer.value, "context")
        cited = self.artifacts.documents(answer.value, "citations")
        invented = [name for name in cited if name not in given]
        if invented:
            return failed(f"cites {brief(invented[0])}, which was not in its context")
        if self.spec.require_citations and not cited:
            return failed("cites nothing")
        return PASSED
