"""All that one node offers works in a group."""

import shlex

from tests.e2e.conftest import Command

# A command, its exit code, and the lines of its input.
SCRIPT = [
    ("import colour - --key name --id sk --create", 0, "name,sk red,7 blue,900 Unknown,-1"),
    ("import colour - --key name --id sk", 1, "name,sk pink,7"),
    ("assign - --key colour=c --max-new 1", 1, "c green teal"),
    ("assign - --key colour=c", 0, "c green red"),
    ("freeze colour", 0, ""),
    ("assign - --key colour=c", 1, "c teal"),
    ("thaw colour", 0, ""),
    ("rename colour red scarlet", 0, ""),
    ("erase colour blue", 0, ""),
    ("export colour", 0, ""),
    ("create shop --key code --attr size:text:history --attr owner", 0, ""),
    ("assign - --key shop=s --at 2026-02-01", 0, "s north"),
    ("load shop - --key code --at 2026-03-01", 0, "code,size,owner north,S,a south,L,b"),
    ("load shop - --key code --at 2026-05-01 --full", 0, "code,size,owner north,L,c east,M,d"),
    ("load shop - --key code --at 2026-04-01", 0, "code,size north,M"),
    ("delete shop east --at 2026-06-01", 0, ""),
    ("lookup - --key shop=s --at-column t", 0, "s,t north,2026-04-15 south,2026-03-02"),
    ("export shop --history", 0, ""),
    ("export shop --moved", 0, ""),
    ("table create hits --family n:2", 0, ""),
    ("table increment hits home n:views --by 5", 0, ""),
    ("table increment hits home n:views", 0, ""),
    ("table put hits home n:title=Welcome --if-absent", 0, ""),
    ("table put hits home n:title=Other --if-absent", 1, ""),
    ("table create sales --column id:int32 --column item --row-key id --force-unique", 0, ""),
    ("table load sales -", 0, "id,item 2,tea 1,jam 2,jam"),
    ("table index sales item", 0, ""),
    ("table scan sales --where item=jam", 0, ""),
    ("drop colour --confirm colour", 0, ""),
    ("assign - --key colour=c --create", 0, "c teal"),
    ("export colour", 0, ""),
]


def test_nodes_taken_in_turn_answer_as_one_store_does(group):
    nodes = [node.command for node in group.start_three()]
    single = group.store(4)
    for number, (line, code, rows) in enumerate(SCRIPT):
        words, rows = shlex.split(line), "".join(f"{row}\n" for row in rows.split())
        expected = single(*words, input=rows, code=code).out
        assert nodes[number % 3](*words, input=rows, code=code).out == expected, line
    for reading in "export shop --history", "table scan hits", "table scan sales":
        assert len({node(*reading.split()).bytes for node in nodes}) == 1, reading
    for node in nodes:
        node("verify")


def test_a_grant_holds_on_every_node_and_so_does_its_revocation(group, tmp_path):
    first, second, third = group.start_three()

    def caller(node, name):
        return Command("--server", node.address, "--token-file", tmp_path / name)

    (tmp_path / "ops").write_text(first.command("access", "token", "ops", "--admin", "*").out)
    granted = caller(second, "ops")("access", "token", "etl", "--write", "tree")
    (tmp_path / "etl").write_text(granted.out)
    caller(first, "ops")("create", "tree")
    assign = ["assign", "-", "--key", "tree=k"]
    assert caller(third, "etl")(*assign, input="k\noak\n").column("tree_sk") == ["1"]
    assert "needs a token" in third.command(*assign, input="k\nelm\n", code=1).err
    caller(first, "ops")("access", "revoke", "etl")
    assert "revoked" in caller(third, "etl")(*assign, input="k\nelm\n", code=1).err


def test_changes_that_are_written_in_steps_leave_the_nodes_alike(group):
    nodes = [group.start(number, "--memory", "32M").command for number in range(3)]
    keys = [f"{number:04000}" for number in range(1200)]
    nodes[0]("assign", "-", "--key", "d=k", "--create", input="k\n" + "\n".join(keys))
    renames = "".join(f"{key},n{number}\n" for number, key in enumerate(keys[::4]))
    nodes[1]("rename", "d", "--file", "-", "--key", "k", "--new-key", "n", input="k,n\n" + renames)
    nodes[2]("erase", "d", "--file", "-", "--key", "k", input="k\n" + "\n".join(keys[1::4]))

    load = ("load", "wide", "-", "--key", "k", "--create", "--at")
    for first in range(0, 90, 15):
        rows = "".join(f"k{number},{number:0100000},x\n" for number in range(first, first + 15))
        nodes[0](*load, "2026-01-01", input="k,a,b\n" + rows)
    nodes[1](*load, "2026-02-01", input="k,b\n" + "".join(f"k{n},y\n" for n in range(90)))
    nodes[2](*load, "2026-03-01", "--full", "--allow-shrink", input="k,b\nk0,z\n")

    nodes.append(group.start(3).command)  # with another budget, from the start of the log
    assert nodes[3].counter("d")["members"] == 900
    for reading in "export d", "export wide --history":
        assert len({node(*reading.split()).bytes for node in nodes}) == 1, reading
    for node in nodes:
        node("verify")
