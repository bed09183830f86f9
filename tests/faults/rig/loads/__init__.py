from rig.load import Load
from rig.loads.keys import Imports, Keys
from rig.loads.sequences import Sequences


def every_load() -> list[Load]:
    return [Keys(), Sequences(), Imports()]
