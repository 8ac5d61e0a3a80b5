"""Serves ClickHouse from libchdb until killed. Arguments: the library, config.xml."""
import ctypes
import mmap
import os
import sys

# The listeners close when the last statement ends, so that one runs for days.
STATEMENTS = """SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP;
SELECT sleepEachRow(1) FROM numbers(1000000) SETTINGS max_block_size = 1 FORMAT Null"""

# Offsets in the pinned build: KillingErrorHandler::exception, and its three slots in that class's vtable.
# The first is the frame above std::terminate in the crash's trace, and `readelf -r` leads from it to the second.
KILL, KILL_SLOTS = 0xF113480, 0x21138BA8


def outlive_resets(library):
    """A peer's reset ends the embedded build, where clickhouse-server only logs it. No setting changes that."""
    libc = ctypes.CDLL(None)
    base = ctypes.c_size_t.from_address(library._handle).value  # link_map.l_addr
    slots = (ctypes.c_size_t * 3).from_address(base + KILL_SLOTS)
    page = ctypes.c_size_t((base + KILL_SLOTS) & -mmap.PAGESIZE)
    if list(slots) != [base + KILL] * 3 or libc.mprotect(page, mmap.PAGESIZE, mmap.PROT_READ | mmap.PROT_WRITE):
        sys.exit("this is not the libchdb that the offsets in chdb_host.py are for")
    slots[:] = [ctypes.cast(libc.getpid, ctypes.c_void_p).value] * 3  # a function that does nothing


chdb = ctypes.CDLL(sys.argv[1])
outlive_resets(chdb)
words = ["clickhouse", "--config-file", sys.argv[2], "--log-level", "information", "--query", STATEMENTS]
argv = (ctypes.c_char_p * len(words))(*map(os.fsencode, words))
chdb.chdb_query_cmdline(len(argv), argv)
