"""TLS and tokens."""

import os
import pickle
import subprocess

import dimkey
import pytest
from dimkey._settings import Settings

MANY = ["oak"] * 50_000


def command(*line):
    return subprocess.check_output([os.environ["DIMKEY"], *line], text=True)


@pytest.fixture
def tls(tmp_path):
    command("certs", tmp_path / "tls")
    command("certs", tmp_path / "tls", "--client", "etl")
    return tmp_path / "tls"


def serve_tls(start_server, tls, *flags):
    return start_server("--tls-cert", tls / "server.pem", "--tls-key", tls / "server.key", *flags)


def test_tls_checks_the_server(start_server, tls, monkeypatch):
    address = serve_tls(start_server, tls).address
    with dimkey.connect(address, tls_ca=tls / "ca.pem") as client:
        assert set(client.dimension("tree", create=True).get_or_create(MANY)) == {1}
    with pytest.raises(dimkey.UnavailableError):
        dimkey.connect(address, timeout=0.2)
    with pytest.raises(dimkey.Error, match="certificate is not trusted"):
        dimkey.connect(address, tls=True, timeout=10)
    with pytest.raises(dimkey.InvalidError, match="cannot read .*absent.pem"):
        dimkey.connect(address, tls_ca=tls / "absent.pem")
    monkeypatch.setenv("DIMKEY_TLS", "1")
    monkeypatch.setenv("SSL_CERT_FILE", str(tls / "ca.pem"))
    dimkey.connect(address).close()


def test_mutual_tls(start_server, tls, monkeypatch):
    address = serve_tls(start_server, tls, "--tls-ca", tls / "ca.pem").address
    monkeypatch.setenv("DIMKEY_TLS_CA", str(tls / "ca.pem"))
    with pytest.raises(dimkey.Error):
        dimkey.connect(address, timeout=0.2)
    own = {"tls_cert": tls / "client-etl.pem", "tls_key": tls / "client-etl.key"}
    with dimkey.connect(address, **own) as client:
        assert b"PRIVATE KEY" not in pickle.dumps(client)
        assert pickle.loads(pickle.dumps(client)).counters() == []


def test_tokens(server, trees, tmp_path, monkeypatch):
    admin = tmp_path / "admin.token"
    admin.write_text(command("access", "token", "ops", "--admin", "*", "--server", server.address))
    flags = ["--read", "*", "--server", server.address, "--token-file", admin]
    reader = command("access", "token", "reader", *flags).strip()
    with pytest.raises(dimkey.Error) as failure:
        dimkey.connect(server.address)
    assert failure.value.code == "UNAUTHENTICATED"
    with dimkey.connect(server.address, token_file=admin) as client:
        assert set(client.dimension("tree").get_or_create(MANY)) == {1}
    with dimkey.connect(server.address, token=reader) as client:
        assert reader not in repr(client._connection.settings)
        with pytest.raises(dimkey.Error) as failure:
            client.dimension("tree").get_or_create(MANY)
        assert failure.value.code == "DENIED"
    monkeypatch.setenv("DIMKEY_TOKEN", reader)
    with dimkey.connect(server.address) as client:
        assert client.dimension("tree").lookup(["oak"]) == [1]
        assert reader.encode() not in pickle.dumps(client)


def test_a_token_is_not_sent_in_clear_beyond_loopback():
    """This asks the settings alone, so nothing is contacted."""

    def metadata(server, **options):
        return dict(Settings.of(server, {"token": "secret", **options}).metadata())

    for server in ("keys.example:1", "localhost:1,192.0.2.1:1", "127.0.0.1.example:1"):
        with pytest.raises(dimkey.InvalidError, match="in clear"):
            metadata(server)
        assert metadata(server, tls=True) == {"authorization": "Bearer secret"}
    assert metadata("[::1]:1,localhost:1,127.0.0.2:1") == {"authorization": "Bearer secret"}
