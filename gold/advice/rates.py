"""Usual rates of downloading and reading weights, to hold a boot's own against.

All are from one user's published test, of 14.2 GiB and four cold starts each: 12 to 28 s to download,
28 to 31 s to read from a network volume, and 5 to 46 s to read a cached model from the host's disk.
"""

VOLUME_GIB_PER_S = 0.5
# A read that is slower than this is slow.
LOCAL_GIB_PER_S = 1
# The geometric middle of a wide range.
HOST_DISK_GIB_PER_S = 0.9

USUAL_DOWNLOAD = "0.5 to 1.2 is usual in a data centre"
USUAL_READ = "about 0.5 is usual from a network volume, and 1 or more from a local disk"
