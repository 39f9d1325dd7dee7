"""What ranks 1 and up of `--workers N` run."""

import contextlib
import os
import sys
import threading

from mancala_env.errors import MancalaError, TrainingError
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
    # Rank 0 meets a TrainingError too, and tells the user.
    with contextlib.suppress(TrainingError), join_local(place, int(rank), int(size)) as ranks:
        try:
            follow(ranks)
        except TrainingError:
            raise
        except MancalaError as error:  # Said before leaving the group, as rank 0 then ends us.
            print(f"Rank {rank}: {error}", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
