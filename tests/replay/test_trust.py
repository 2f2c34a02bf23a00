"""Through the relay, each client trusts a provider just as it would without."""

import os
import shutil
import ssl
from pathlib import Path

import certifi
import httpx
import pytest
import trustme

from oloproof_action.replay import stand_ins
from support.relaying import QUESTION

OPENAI = "https://api.openai.com/v1"
URL = f"{OPENAI}/chat/completions"


def is_answered(side, **trusted):
    context = ssl.create_default_context(**trusted)
    with httpx.Client(proxy=side.proxy, verify=context, trust_env=False) as client:
        try:
            return client.post(side.url, json=QUESTION).is_success
        except httpx.ConnectError as error:
            assert "CERTIFICATE_VERIFY_FAILED" in str(error)
            return False


@pytest.fixture
def public(company, monkeypatch):
    """Makes the provider's authority one of the usual ones, and gives a file with another."""
    monkeypatch.setattr(certifi, "where", lambda: company.environ["SSL_CERT_FILE"])
    other = Path(company.environ["SSL_CERT_FILE"]).with_name("other.pem")
    trustme.CA().cert_pem.write_to_path(other)
    return str(other)


@pytest.mark.parametrize(
    ("told", "reads", "is_trusted"),
    [
        *((name, name, True) for name in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "AWS_CA_BUNDLE")),
        ("CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", True),
        ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", False),
        ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", False),
        ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", False),
        ("UNKNOWN", "SSL_CERT_FILE", False),
    ],
)
def test_a_private_authority_counts_only_for_a_client_that_reads_its_variable(
    behind, company, told, reads, is_trusted
):
    side = behind(OPENAI, HTTPS_PROXY=company.environ["HTTPS_PROXY"], **{told: "hosts.pem"})
    assert is_answered(side, cafile=side.relay.settings[reads]) is is_trusted
    assert (len(company.calls), len(side.recorded)) == (is_trusted, is_trusted)


@pytest.mark.parametrize(
    ("variable", "is_trusted"),
    [("NODE_EXTRA_CA_CERTS", True), ("SSL_CERT_FILE", False), ("REQUESTS_CA_BUNDLE", False)],
)
def test_a_variable_adds_to_the_usual_authorities_or_replaces_them(
    behind, company, public, variable, is_trusted
):
    side = behind(OPENAI, HTTPS_PROXY=company.environ["HTTPS_PROXY"], **{variable: public})
    assert is_answered(side, cafile=side.relay.settings[variable]) is is_trusted
    assert len(side.recorded) == is_trusted


def test_a_client_that_reads_a_folder_beside_the_file_still_trusts_it(behind, company, public, tmp_path):
    (tmp_path / "trusted").mkdir()
    shutil.copy(tmp_path / "hosts.pem", tmp_path / "trusted" / "any.0")
    side = behind(OPENAI, **company.environ | {"SSL_CERT_FILE": public, "SSL_CERT_DIR": "trusted"})
    settings = side.relay.settings
    assert is_answered(side, cafile=settings["SSL_CERT_FILE"], capath=settings["SSL_CERT_DIR"])
    assert len(side.recorded) == 1


def test_an_intermediate_authority_is_enough(behind, company, tmp_path):
    intermediate = trustme.CA().create_child_ca()
    intermediate.issue_cert("api.openai.com").configure_cert(company.tls)
    intermediate.cert_pem.write_to_path(tmp_path / "hosts.pem")
    side = behind(OPENAI, **company.environ)
    assert (side.ask().status_code, len(side.recorded)) == (200, 1)


def test_a_variable_that_names_a_pipe_keeps_no_run_waiting(behind, model, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert behind(model.url, SSL_CERT_FILE="pipe").ask().status_code == 200


def test_a_client_that_alone_knows_its_providers_authority_never_meets_ours(behind, company):
    side = behind(OPENAI, HTTPS_PROXY=company.environ["HTTPS_PROXY"])
    assert is_answered(side, cafile=company.environ["SSL_CERT_FILE"])
    assert (side.recorded, side.tunnelled) == ([], {"api.openai.com"})
    assert "passed unseen" in str(side.exchanges.notices)


@pytest.mark.parametrize(("reads", "is_trusted"), [("SSL_CERT_FILE", True), ("REQUESTS_CA_BUNDLE", False)])
def test_a_host_that_is_too_slow_to_be_checked_gets_no_request_of_a_client_that_distrusts_it(
    behind, company, monkeypatch, reads, is_trusted
):
    monkeypatch.setattr(stand_ins, "_LONGEST_CHECK_S", 0)
    side = behind(OPENAI, **company.environ)
    with pytest.raises(httpx.RemoteProtocolError):
        is_answered(side, cafile=side.relay.settings[reads])
    assert company.calls == []
    assert is_answered(side, cafile=side.relay.settings[reads]) is is_trusted


def test_a_slow_host_that_every_client_trusts_is_asked_at_once(behind, company, public, monkeypatch):
    monkeypatch.setattr(stand_ins, "_LONGEST_CHECK_S", 0)
    side = behind(OPENAI, HTTPS_PROXY=company.environ["HTTPS_PROXY"])
    assert is_answered(side, cafile=side.relay.settings["SSL_CERT_FILE"])


def test_recordings_serve_while_the_provider_cannot_be_reached(behind, company):
    side = behind(OPENAI, **company.environ)
    first = side.ask().text
    company.shutdown()
    company.server_close()
    later = behind(OPENAI, **company.environ)
    later.exchanges._recordings = side.recordings
    assert later.ask().text == first
