from rig.load import Load
from rig.loads.history import Erasures, Snapshots, Versions
from rig.loads.keys import Imports, Keys
from rig.loads.sequences import Sequences
from rig.loads.tables import Counters, Rows, TableLoads


def every_load() -> list[Load]:
    return [
        Keys(rows=700),
        Sequences(),
        Imports(),
        Rows(),
        TableLoads(),
        Counters(),
        Versions(),
        Snapshots(),
        Erasures(),
    ]
