import re

import dimkey
from conftest import ROOT


def test_the_readmes_example_goes_on_from_its_file(server):
    with dimkey.connect(server.address) as client:
        client.dimension("customer", create=True).get_or_create(["CUS-0042", "CUS-0007"])
        (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
        exec(example.replace("127.0.0.1:7411", server.address), {})
        assert client.dimension("customer").reverse([3]) == ["CUS-0315"]
