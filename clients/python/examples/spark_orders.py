"""Ids for a Spark DataFrame. Run as: spark-submit spark_orders.py HOST:PORT"""

import sys

import dimkey
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
orders = spark.createDataFrame([("oak", 3), ("elm", 5), ("oak", 1)], "code string, quantity int")

keyed = dimkey.spark.assign(orders, sys.argv[1], {"customer": "code"}, create=True)
print(keyed.select("customer_sk").distinct().count(), "customers")
