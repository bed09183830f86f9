"""Credentials and rights, for every method that the contract declares."""

import json
import re
import time

import grpc
import pytest
from harness import METHODS, WATCH, Code, Stream, keys, refused, request_of, run, wait_until


def methods_of(service, names):
    return [f"{service}/{name}" for name in names.split()]


SECRET = "payroll"
NAMING_FIELDS = {"name", "dimension", "sequence", "table"}
# These show only what the caller may read. Any other method, a new one too, must deny a stranger.
FOR_ANY_GRANT = {"Catalog/GetStore", "Catalog/Now", "Catalog/List", "Tables/ListTables"}
# The right that each of the others needs on a name that exists, or on the whole store.
NEEDS = {
    "read": [
        *methods_of("Catalog", "Create Describe Counters"),
        *methods_of("Keys", "Lookup LookupStream Preview Reverse"),
        *methods_of("Tables", "CreateTable DescribeTable Get Scan Split"),
        "Transfer/Export",
    ],
    "write": [
        *methods_of("History", "Load Rename"),
        *methods_of("Keys", "Assign AssignStream Next"),
        *methods_of("Tables", "Put LoadTable Delete Increment CheckAndPut"),
        "Transfer/Import",
    ],
    "admin": ["Catalog/Alter", "History/Erase", "Tables/CreateIndex"]
    + [m for m in METHODS if m.startswith(("Access/", "Admin/", "Group/"))],
}


def name_everything(message):
    """Sets the outermost fields that name something. Returns whether there was one."""
    fields = message.DESCRIPTOR.fields
    names = [f.name for f in fields if f.type == f.TYPE_STRING and f.name in NAMING_FIELDS]
    for name in names:
        setattr(message, name, SECRET)
    for field in [] if names else [each for each in fields if each.message_type]:
        part = getattr(message, field.name)
        if name_everything(part.add() if field.is_repeated else part):
            return True
        message.ClearField(field.name)
    return bool(names)


def attempt(client, method):
    """Returns the code, and the message or else the first reply."""
    request = request_of(method)
    if not method.startswith("grpc."):
        name_everything(request)
    call = client.start(method, [request.SerializeToString()])
    try:
        return Code.OK, str(next(call, ""))
    except grpc.RpcError as failure:
        return failure.code(), failure.details()
    finally:
        call.cancel()


@pytest.fixture
def admin(server):
    client = server.client(server.client().grant("root", admin="*"))
    client.create(SECRET)
    client.create("sales_item")
    return client


def test_every_method_refuses_a_missing_wrong_revoked_or_expired_credential(server, admin):
    revoked = admin.grant("gone", admin="*")
    admin.call("Access/RevokeGrant", name="gone")
    admin.grant("by_certificate", certificate=True, admin="*")
    valid = admin.grant("valid", admin="*")
    tokens = [
        None,
        "letmein",
        revoked,
        valid[:-1] + ("1" if valid.endswith("0") else "0"),
        valid.replace("valid", "root"),
        valid.replace("valid", "by_certificate"),
        admin.grant("expired", admin="*", expires_micros=1),
    ]
    clients = [server.client(token) for token in tokens]
    clients.append(server.client(metadata=[("authorization", f"Basic {valid}")]))
    for client in clients:
        outcomes = {method: attempt(client, method)[0] for method in METHODS}
        assert outcomes == dict.fromkeys(METHODS, Code.UNAUTHENTICATED)
    assert attempt(server.client(valid), "Access/ListGrants")[0] == Code.OK


def test_every_method_denies_a_grant_for_other_names(server, admin):
    stranger = server.client(admin.grant("stranger", admin="sales_*"))
    for method in METHODS:
        code, text = attempt(stranger, method)
        if method in FOR_ANY_GRANT or method.startswith("grpc."):
            assert (code, SECRET in text) == (Code.OK, False), method
        else:
            assert code == Code.PERMISSION_DENIED, f"{method} must first ask for a right: {text}"


def test_every_method_denies_the_right_below_the_one_it_needs(server, admin):
    rights = ["read", "write", "admin"]
    stranger = server.client(admin.grant("stranger", read="other"))
    holders = {right: server.client(admin.grant(right, **{right: "*"})) for right in rights[:2]}
    needs = {
        method: re.search(r"needs (\w+) rights", attempt(stranger, method)[1]) for method in METHODS
    }
    needs = {method: match[1] for method, match in needs.items() if match}
    assert needs == {method: right for right, methods in NEEDS.items() for method in methods}
    for method, needed in needs.items():
        for right in rights[: rights.index(needed)]:
            assert attempt(holders[right], method)[0] == Code.PERMISSION_DENIED, (method, right)
    for right, holder in holders.items():
        assert all(attempt(holder, m)[0] != Code.PERMISSION_DENIED for m in NEEDS[right])


def test_acts_on_the_whole_store_are_denied_to_the_admin_of_some_names(server, admin):
    partial = server.client(admin.grant("partial", admin=SECRET))
    allowed = {m for m in NEEDS["admin"] if attempt(partial, m)[0] != Code.PERMISSION_DENIED}
    assert allowed == {
        *("Catalog/Alter", "History/Erase", "Tables/CreateIndex"),
        *("Admin/Freeze", "Admin/Thaw", "Admin/Drop"),
    }


def test_no_call_creates_anything_without_admin_rights(server, admin):
    writer = server.client(admin.grant("writer", write="*"))
    spec = {"name": "fresh"}
    for method, request in {
        "Catalog/Create": {"spec": spec},
        "Keys/Next": {"sequence": "fresh", "create": True},
        "Tables/CreateTable": {"name": "fresh", "families": [{"name": "f"}]},
        "Transfer/Import": {"options": {"dimension": "fresh", "create": spec}},
        "History/Load": {"options": {"dimension": "fresh", "create": spec}},
    }.items():
        with refused(Code.PERMISSION_DENIED, "writer needs admin rights"):
            writer.call(method, **request)


def test_tables_are_listed_and_suggested_only_to_their_readers(server, admin):
    admin.call("Tables/CreateTable", name="wages", families=[{"name": "f"}])
    client = server.client(admin.grant("etl", read="wage"))
    assert list(client.call("Tables/ListTables").tables) == []
    for caller, suggests in [(admin, True), (client, False)]:
        with refused(Code.NOT_FOUND) as caught:
            caller.call("Tables/DescribeTable", name="wage")
        assert ("wages" in caught.value.details()) == suggests


def test_patterns_ignore_case_and_hide_other_names(server, admin):
    client = server.client(admin.grant("etl", write="SALES_*", read="payrol"))
    client.call("Keys/Assign", **keys("Sales_Item", "oak"))
    assert [each.spec.name for each in client.call("Catalog/List").dimensions] == ["sales_item"]
    assert [each.name for each in client.call("Catalog/Counters").counters] == ["sales_item"]
    with refused(Code.NOT_FOUND) as caught:
        client.call("Catalog/Describe", name="payrol")
    assert SECRET not in caught.value.details()
    both = keys("sales_item", "elm")["batches"] + keys(SECRET, "ann")["batches"]
    with refused(Code.PERMISSION_DENIED, f'etl needs write rights on "{SECRET}"'):
        client.call("Keys/Assign", batches=both)
    with refused(Code.PERMISSION_DENIED, "admin"):
        client.create("sales_shop")
    with refused(Code.PERMISSION_DENIED, "admin"):
        client.call("Keys/Next", sequence="sales_receipt", create=True)
    assert [each.members for each in admin.call("Catalog/Counters").counters] == [0, 1]


def test_revoking_ends_open_streams(server, admin):
    client = server.client(admin.grant("etl", write="*"))
    stream, watch = Stream(client, "Keys/AssignStream"), client.start(WATCH, [b""])
    next(watch)
    admin.grant("unrelated", read="*")
    stream.ask(requests=[keys(SECRET, "before")])
    admin.call("Access/RevokeGrant", name="etl")
    with refused(Code.UNAUTHENTICATED, "revoked"):
        stream.ask(requests=[keys(SECRET, "after")])
    with refused(Code.UNAUTHENTICATED):
        next(watch)
    assert admin.call("Catalog/Counters", name=SECRET).counters[0].members == 1


def test_revoking_cuts_an_export_short(server, admin):
    for start in range(0, 2000, 500):
        admin.call("Keys/Assign", **keys(SECRET, *(f"{start + n:-<8000}" for n in range(500))))
    client = server.client(admin.grant("reader", read="*"), options=[("grpc.http2.bdp_probe", 0)])
    request = request_of("Transfer/Export", dimension=SECRET).SerializeToString()
    export = client.start("Transfer/Export", [request])
    next(export)
    admin.call("Access/RevokeGrant", name="reader")
    with refused(Code.UNAUTHENTICATED):
        list(export)


def test_a_stream_ends_when_its_grant_expires(server, admin):
    expiry = time.time() + 1.5
    client = server.client(admin.grant("brief", read="*", expires_micros=int(expiry * 1e6)))
    with refused(Code.UNAUTHENTICATED, "expired"):
        list(client.start(WATCH, [b""]))
    assert time.time() >= expiry


def test_the_first_grant_closes_the_store_and_only_disabling_opens_it(serve):
    server = serve()
    anonymous = server.client()
    stream = Stream(anonymous, "grpc.reflection.v1.ServerReflection/ServerReflectionInfo")
    stream.ask(list_services="")
    token = anonymous.grant("root", admin="*")
    with refused(Code.UNAUTHENTICATED):
        stream.ask(list_services="")
    server.client(token).call("Access/DisableAccessControl")
    server.client(anonymous.grant("root", admin="*")).call("Access/RevokeGrant", name="root")
    server.stop()
    with refused(Code.UNAUTHENTICATED):
        serve().client().call("Catalog/List")


def test_bad_grants_are_refused(admin):
    with refused(Code.ALREADY_EXISTS, "--replace"):
        admin.grant("root", read="*")
    for name, rights, fragment in [
        ("a b", {"read": "*"}, "letters, digits"),
        ("a" * 129, {"read": "*"}, "1 to 128"),
        ("ok", {"read": "[a-z]"}, "pattern"),
        ("ok", {"none": "*"}, "read, write or admin"),
        ("ok", {}, "at least one rule"),
    ]:
        with refused(Code.INVALID_ARGUMENT, fragment):
            admin.grant(name, **rights)
    with refused(Code.INVALID_ARGUMENT, "32 bytes"):
        admin.call("Access/PutGrant", grant={"name": "a", "rules": [{"right": 1, "pattern": "*"}]})
    assert [grant.name for grant in admin.call("Access/ListGrants").grants] == ["root"]


def test_the_command_manages_grants_and_the_store_keeps_only_hashes(serve, store, tmp_path):
    run("init", "--data", store)
    token_file = tmp_path / "token"
    token_file.write_text(run("access", "token", "ops", "--admin", "*", "--data", store).stdout)
    server = serve()
    remote = ("--server", server.address, "--token-file", token_file)
    make = ("access", "token", "etl", "--write", "sales_*", "--read", "*", "--days", "9", *remote)
    first = run(*make).stdout.strip()
    assert run(*make, code=1).stdout == ""
    second = run(*make, "--replace").stdout.strip()
    assert [attempt(server.client(each), "Catalog/List")[0] for each in (first, second)] == [
        Code.UNAUTHENTICATED,
        Code.OK,
    ]
    run("access", "certificate", "Nightly job", "--read", "a", *remote)
    assert re.search(
        r"etl +token +20\S+Z +read \*, write sales_\*", run("access", "list", *remote).stdout
    )
    run("access", "revoke", "etl", *remote)
    assert json.loads(run("access", "list", "--json", *remote).stdout)[:1] == [
        {
            "name": "Nightly job",
            "kind": "certificate",
            "expires": None,
            "rules": [{"right": "read", "pattern": "a"}],
        }
    ]
    assert "no grant named" in run("access", "revoke", "etl", *remote, code=1).stderr
    assert "needs a token" in run("access", "list", "--server", server.address, code=1).stderr
    run("access", "disable", *remote, code=2)
    wait_until(lambda: "token ops at ipv4:127.0.0.1" in server.log)
    stored = b"".join(file.read_bytes() for file in store.rglob("*") if file.is_file())
    assert b"Nightly job" in stored
    for token in (first, second, token_file.read_text().strip()):
        assert token[-64:].encode() not in stored + server.log.encode()
    run("access", "disable", "--yes", *remote)
    assert "is open" in run("access", "list", "--server", server.address).stderr
