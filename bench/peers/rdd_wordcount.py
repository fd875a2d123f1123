"""Word count as PySpark's RDD API is usually written. Arguments: the input and the output."""

import sys
from operator import add

from pyspark import SparkContext

with SparkContext() as context:
    (
        context.textFile(sys.argv[1])
        .flatMap(lambda line: filter(None, line.split(" ")))
        .map(lambda word: (word, 1))
        .reduceByKey(add, 2)
        .map(lambda pair: f"{pair[0]}\t{pair[1]}")
        .saveAsTextFile(sys.argv[2])
    )
