"""TLS, client certificates, and what it takes to listen beyond loopback."""

import shutil
import signal
import socket
import subprocess

import grpc
import pytest
from harness import CHECK, WATCH, Code, refused, run, wait_until


@pytest.fixture
def ours(tmp_path):
    run("certs", tmp_path / "ours", "--host", "keys.test", "--client", "etl", "--client", "guest")
    return tmp_path / "ours"


@pytest.fixture
def theirs(tmp_path):
    run("certs", tmp_path / "theirs", "--client", "etl")
    return tmp_path / "theirs"


def flags(folder):
    return ("--tls-cert", folder / "server.pem", "--tls-key", folder / "server.key")


def trusting(folder, own=None):
    parts = [own.with_suffix(end).read_bytes() for end in (".key", ".pem")] if own else []
    return grpc.ssl_channel_credentials((folder / "ca.pem").read_bytes(), *parts)


def test_only_tls_with_the_right_name_and_authority_connects(serve, ours, theirs):
    server = serve(*flags(ours))
    server.client(tls=trusting(ours)).call(CHECK)

    def named(name):
        return server.client(tls=trusting(ours), options=[("grpc.ssl_target_name_override", name)])

    named("keys.test").call(CHECK)
    for client in [server.client(), server.client(tls=trusting(theirs)), named("other.test")]:
        with refused(Code.UNAVAILABLE):
            client.call(CHECK)


def test_mutual_tls_takes_only_the_authoritys_client_certificates(serve, ours, theirs):
    server = serve(*flags(ours), "--tls-ca", ours / "ca.pem")
    server.client(tls=trusting(ours, ours / "client-etl")).call(CHECK)
    for own in [None, theirs / "client-etl", ours / "server"]:
        with refused(Code.UNAVAILABLE):
            server.client(tls=trusting(ours, own)).call(CHECK)


def test_a_certificate_has_the_rights_of_its_grant(serve, ours):
    server = serve(*flags(ours), "--tls-ca", ours / "ca.pem")
    etl, guest = (trusting(ours, ours / f"client-{name}") for name in ("etl", "guest"))
    admin = server.client(server.client(tls=guest).grant("guest", admin="*"), tls=guest)
    admin.grant("etl", certificate=True, admin="sales_*")
    with refused(Code.UNAUTHENTICATED, '"guest" has no grant'):
        server.client(tls=guest).call(CHECK)  # a token's grant is not a certificate's
    with refused(Code.UNAUTHENTICATED):
        server.client("wrong", tls=etl).call(CHECK)
    client = server.client(tls=etl)
    client.create("sales_item")
    assert "audit certificate etl at " in server.log
    with refused(Code.PERMISSION_DENIED):
        client.create("payroll")
    watch = client.start(WATCH, [b""])
    next(watch)
    admin.grant("etl", certificate=True, replace=True, read="sales_*")
    with refused(Code.UNAVAILABLE, "rights of etl changed"):
        next(watch)


def test_a_certificate_counts_for_nothing_unless_it_is_verified(serve, ours):
    server = serve(*flags(ours))
    client = server.client(tls=trusting(ours, ours / "client-etl"))
    client.grant("etl", certificate=True, admin="*")
    with refused(Code.UNAUTHENTICATED):
        client.call(CHECK)


def test_new_files_are_taken_once_they_fit_together(serve, ours, theirs, tmp_path):
    live = shutil.copytree(ours, tmp_path / "live")
    server = serve(*flags(live), "--tls-ca", live / "ca.pem", "--http", "127.0.0.1:0")
    old, new = trusting(ours, ours / "client-etl"), trusting(theirs, theirs / "client-etl")
    connected = server.client(tls=old)
    connected.call(CHECK)

    shutil.copy(theirs / "server.pem", live)
    server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "is not the key of" in server.log)
    server.client(tls=old).call(CHECK)
    assert server.get("healthz", ca=ours / "ca.pem")[0] == 200

    shutil.copy(theirs / "ca.pem", live)
    shutil.copy(theirs / "server.key", live)
    wait_until(lambda: "certificate_reloaded" in server.log)
    server.client(tls=new).call(CHECK)
    connected.call(CHECK)
    with refused(Code.UNAVAILABLE):
        server.client(tls=trusting(theirs, ours / "client-etl")).call(CHECK)
    assert server.metrics(ca=theirs / "ca.pem")["dimkey_certificate_expiry_timestamp_seconds"] > 0


def test_unusable_files_are_named(store, ours, theirs):
    cut = ours / "cut.pem"
    cut.write_text((ours / "server.pem").read_text() + (ours / "ca.pem").read_text()[:200])
    for changed, fragment in [
        (("--tls-key", theirs / "server.key"), "is not the key of"),
        (("--tls-key", ours / "server.pem"), "no PEM private key"),
        (("--tls-cert", cut), "garbled"),
        (("--tls-ca", ours / "ca.key"), "no PEM certificate"),
        (("--tls-ca", ours / "absent"), "No such file"),
        (("--tls-ca", ours), "not a regular file"),
    ]:
        assert fragment in run("serve", "--data", store, *flags(ours), *changed, code=1).stderr
    assert "both" in run("serve", "--data", store, "--tls-ca", ours / "ca.pem", code=2).stderr


def test_files_saved_on_windows_serve(serve, ours):
    for name in ("server.pem", "server.key"):
        (ours / name).write_bytes(
            b"\xef\xbb\xbf" + (ours / name).read_bytes().replace(b"\n", b"\r\n")
        )
    serve(*flags(ours)).client(tls=trusting(ours)).call(CHECK)


@pytest.mark.parametrize("option", ["--listen", "--http"])
def test_beyond_loopback_it_takes_tls_and_a_grant(store, ours, option):
    """The port is held on loopback, so a server that passes the guard still exposes nothing."""
    with socket.create_server(("127.0.0.1", 0)) as held:
        exposed = ("serve", "--data", store, "--create", option, f"0.0.0.0:{held.getsockname()[1]}")
        assert "without TLS" in run(*exposed, code=1).stderr
        assert "without authentication" in run(*exposed, *flags(ours), code=1).stderr
        assert "already in use" in run(*exposed, "--insecure", code=1).stderr
        run("access", "token", "ops", "--admin", "*", "--data", store)
        assert "without TLS" in run(*exposed, code=1).stderr
        assert "already in use" in run(*exposed, *flags(ours), code=1).stderr


def test_certs_keeps_keys_private_and_replaces_nothing_unasked(ours):
    assert {key.stat().st_mode & 0o077 for key in ours.glob("*.key")} == {0}
    before = {file.name: file.read_bytes() for file in ours.iterdir()}
    assert "--renew" in run("certs", ours, code=1).stderr
    assert "--renew" in run("certs", ours, "--client", "etl", code=1).stderr
    run("certs", ours, "--client", "../x", code=2)
    assert "neither" in run("certs", ours, "--renew", "--host", "a,IP:10.0.0.1", code=1).stderr
    run("certs", ours, "--client", "etl", "--renew")
    changed = {file.name for file in ours.iterdir() if file.read_bytes() != before.get(file.name)}
    assert changed == {"client-etl.pem", "client-etl.key"}
    for purpose, name in [("sslserver", "server.pem"), ("sslclient", "client-etl.pem")]:
        verify = ["openssl", "verify", "-x509_strict", "-purpose", purpose, "-CAfile", "ca.pem"]
        subprocess.run([*verify, name], cwd=ours, check=True)
