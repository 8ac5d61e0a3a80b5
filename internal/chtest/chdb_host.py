"""Serves ClickHouse from libchdb until killed. Arguments: the library, config.xml."""
import ctypes
import os
import sys

# The listeners close when the last statement ends, so that one runs for days.
STATEMENTS = """SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP;
SELECT sleepEachRow(1) FROM numbers(1000000) SETTINGS max_block_size = 1 FORMAT Null"""

words = ["clickhouse", "--config-file", sys.argv[2], "--log-level", "information", "--query", STATEMENTS]
argv = (ctypes.c_char_p * len(words))(*map(os.fsencode, words))
ctypes.CDLL(sys.argv[1]).chdb_query_cmdline(len(argv), argv)
