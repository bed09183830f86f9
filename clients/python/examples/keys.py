"""Ids for lists of keys. Run as: python keys.py HOST:PORT"""

import sys

import dimkey

with dimkey.connect(sys.argv[1]) as client:
    customers = client.dimension("customer", create=True)
    print(customers.get_or_create(["oak", "elm", "oak"]))
    print(customers.lookup(["elm", "yew"]))
    print(customers.reverse([2]))

    products = client.dimension("product", create=True, key=["sku", "size:int32"])
    print(products.get_or_create([("shirt", 38), ("shirt", 40)]))

    print(client.next("invoice", 100, create=True))
