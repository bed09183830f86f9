"""Generates dimkey.v1 from the wire contract at every build, so no generated code is kept."""

import shutil
import tempfile
from importlib.metadata import version as installed_version
from pathlib import Path

from grpc_tools import protoc
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GenerateMessages(BuildHookInterface):
    def initialize(self, version, build_data):
        root = Path(self.root)
        from_sdist = (root / "PKG-INFO").exists()
        contract = root / "proto" if from_sdist else root.parents[1] / "proto"
        files = sorted(contract.glob("dimkey/v1/*.proto"))
        self.scratch = Path(tempfile.mkdtemp())
        if self.target_name == "sdist":
            for file in files:
                build_data["force_include"][str(file)] = f"proto/dimkey/v1/{file.name}"
            return
        # Generated code needs a runtime at least as new as its generator.
        build_data["dependencies"].append(f"protobuf>={installed_version('protobuf')}")
        if version == "editable":
            generate(contract, files, root / "src")
        else:
            generate(contract, files, self.scratch)
            build_data["force_include"][str(self.scratch / "dimkey/v1")] = "dimkey/v1"

    def finalize(self, version, build_data, artifact_path):
        shutil.rmtree(self.scratch)


def generate(contract, files, into):
    options = [f"-I{contract}", f"--python_out={into}", f"--pyi_out={into}"]
    if protoc.main(["protoc", *options, *map(str, files)]) != 0:
        raise RuntimeError(f"cannot compile the wire contract in {contract}")
    (into / "dimkey/v1/__init__.py").touch()
