from rig.load import Load
from rig.loads.keys import Imports, Keys
from rig.loads.sequences import Sequences
from rig.loads.tables import Counters, Rows


def every_load() -> list[Load]:
    return [Keys(), Sequences(), Imports(), Rows(), Counters()]
