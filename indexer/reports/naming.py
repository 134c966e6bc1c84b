"""Gives a new model's topics and clusters their names and IDs."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from core.records.reports import Label
from indexer.reports.clusters import NAME_TERMS, lasting_ids, telling_terms
from indexer.reports.model import MAP_ASPECT, Placement, ReportModel
from indexer.reports.vocabulary import Bag, Floats
from store.connection import Json

LISTED_TERMS = 12
LISTED_SUBJECTS = 6
_ACRONYMS = "IoT IP CVE PE DNS DLL API APT RAT DDoS HTTP SSH RDP SMB C2 C&C ICS SMS ATM URL macOS iOS VBA PDF"
_SPELLED = {acronym.lower(): acronym for acronym in _ACRONYMS.split()}


def name_model(
    model: ReportModel,
    ids: Sequence[str],
    bags: Sequence[Bag],
    labels: Sequence[list[Label]],
    placements: Sequence[Placement],
    before: Mapping[str, set[str]],
) -> list[Json]:
    """Fills in `model`, and returns a document for each cluster. `before` has the last model's members."""
    terms = model.vocabulary.terms
    spellings = {
        label.name.lower(): label.name for found in labels for label in found if label.type != "sector"
    }

    def title(chosen: list[str]) -> str:
        name = ", ".join(
            spellings.get(t) or " ".join(_SPELLED.get(word, word) for word in t.split())
            for t in chosen[:NAME_TERMS]
        )
        return (
            (name[0].upper() + name[1:] if name.split()[0].islower() else name)
            if name
            else "Reports without words"
        )

    def shares(rows: Sequence[int]) -> Floats:
        return np.bincount(np.concatenate([bags[row].terms for row in rows]), minlength=len(terms)) / len(
            rows
        )

    def describe(id: str, rows: list[int], around: Floats, parent: str | None) -> Json:
        chosen = telling_terms(shares(rows), around, terms, LISTED_TERMS)
        subjects = Counter((label.type, label.name) for row in rows for label in labels[row] if label.about)
        leading = [f"{kind}:{name}" for (kind, name), _ in subjects.most_common(LISTED_SUBJECTS)]
        theta = np.mean([placements[row].theta for row in rows], axis=0)
        topics = [(model.topic_names[t], round(float(theta[t]), 3)) for t in np.argsort(-theta)[:4]]
        details = {"name": title(chosen), "terms": chosen, "subjects": leading, "topics": topics}
        return {"id": id, "parent": parent, "details": details}

    def members(groups: list[list[int]]) -> list[set[str]]:
        return [{ids[row] for row in rows} for rows in groups]

    usual = model.top.phi.mean(axis=0)
    model.topic_names = [title(telling_terms(topic, usual, terms, NAME_TERMS)) for topic in model.top.phi]
    groups: list[list[int]] = [[] for _ in model.top.centroids]
    for row, placement in enumerate(placements):
        groups[placement.cluster].append(row)
    model.top.ids = lasting_ids(
        members(groups), {i: m for i, m in before.items() if "." not in i}, "r", model.issued
    )

    documents, everywhere = [], shares(range(len(bags)))
    for cluster, (id, rows) in enumerate(zip(model.top.ids, groups, strict=True)):
        documents.append(describe(id, rows, everywhere, None))
        documents[-1]["details"]["centre"] = model.discs[cluster, :2] / (MAP_ASPECT, 1)
        if level := model.inner.get(cluster):
            parts = [
                [row for row in rows if placements[row].sub_cluster == i] for i in range(len(level.centroids))
            ]
            earlier = {i: m for i, m in before.items() if i.startswith(f"{id}.")}
            level.ids = lasting_ids(members(parts), earlier, f"{id}.", model.issued)
            around = (shares(rows) + everywhere) / 2
            documents += [
                describe(sub_id, part, around, id) for sub_id, part in zip(level.ids, parts, strict=True)
            ]
    return documents
