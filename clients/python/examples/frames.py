"""Ids for a pandas frame of facts. Run as: python frames.py HOST:PORT"""

import sys

import dimkey
import pandas as pd

flights = pd.DataFrame({"origin": ["EWR", "LGA", "EWR"], "dest": ["IAH", "EWR", None]})
keys = {"origin_sk:airport": "origin", "dest_sk:airport": "dest"}

with dimkey.connect(sys.argv[1]) as client:
    print(client.assign(flights, keys, create=True, dry_run=True)["airport"].new_keys, "new")
    print(client.assign(flights, keys, create=True, max_new=10).to_csv(index=False), end="")
    print(client.export("airport").to_pydict())
