"""The ledger's entries, through the links of statuses and back."""

import base64
import json
import random
import zlib
from datetime import UTC, datetime

from oloproof_action.github.entries import Approved, decode, encode
from oloproof_action.github.payloads import Status
from oloproof_action.records import Approval, Decision
from support.ledgers import finished


def statuses(fragments):
    return [Status(n, "", f"https://host/run{text}", datetime.now(UTC)) for n, text in enumerate(fragments)]


def approved(rng, rules):
    reason = "".join(chr(rng.choice([rng.randrange(32, 0xD000), 0x1F389])) for _ in range(rng.randrange(200)))
    lifted = {f"rule/{rng.random()}": rng.choice(list(Decision)) for _ in range(rules)}
    return Approved(pull=1, base="main", approval=Approval("someone", reason, "a" * 40), lifted=lifted)


def test_entries_survive_doubled_and_interleaved_statuses():
    rng = random.Random(1)
    for _ in range(50):
        entries = [approved(rng, rng.choice([0, 3, 300])) for _ in range(3)]
        fragments = [part for entry in entries for part in encode(entry) for _ in range(rng.randint(1, 2))]
        rng.shuffle(fragments)
        read = [entry for entry, _ in decode(statuses(fragments))]
        assert len(read) == 3 and all(entry in read for entry in entries)


def test_what_is_cut_short_damaged_or_of_another_format_is_skipped():
    rng = random.Random(2)
    [first, *rest], long = encode(approved(rng, 0)), encode(approved(rng, 300))
    other_format = [part.replace("#oloproof.1.", "#oloproof.2.") for part in (first, *rest)]
    assert (
        decode(statuses([*long[1:], *other_format, "#oloproof.1.ab.0.1.AAAA", "#oloproof.1.cd.0.1.A", ""]))
        == []
    )


def test_the_count_of_reruns_keeps_the_name_that_releases_gave_it():
    [fragment] = encode(finished(reruns=3))
    stored = json.loads(zlib.decompress(base64.urlsafe_b64decode(fragment.rpartition(".")[2])))
    assert stored["looks"] == 3 and "reruns" not in stored
    assert decode(statuses([fragment]))[0].entry.reruns == 3
