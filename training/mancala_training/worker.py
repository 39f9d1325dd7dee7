"""What ranks 1 and up of `--workers N` run."""

import os
import sys
import threading

from mancala_env.errors import MancalaError
from mancala_training.ranks import join_local
from mancala_training.run import follow


def _leave_with_rank_0() -> None:
    """Rank 0 holds our input open for as long as it lives and wants us."""
    while os.read(0, 1):
        pass
    os._exit(0)


def main(place: str, size: str, rank: str) -> None:
    """Train as `rank` of `size`, meeting the others in the folder `place`."""
    threading.Thread(target=_leave_with_rank_0, daemon=True).start()
    try:
        with join_local(place, int(rank), int(size)) as ranks:
            follow(ranks)
    except MancalaError:
        sys.exit(1)  # Rank 0 meets the same fault, or misses us, and tells the user.


if __name__ == "__main__":
    main(*sys.argv[1:])
