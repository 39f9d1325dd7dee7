"""What ranks 1 and up of `--workers N` run."""

import contextlib
import os
import sys
import threading

from mancala_env.support.errors import MancalaError, TrainingError
from mancala_training.ranks import join_local
from mancala_training.run import follow


def leave_with_rank_0() -> None:
    """Rank 0 holds our input open for as long as it lives and wants us."""
    # On Windows, a library that looks at the standard input as it loads would wait for our read.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def wait() -> None:
        while os.read(pipe, 1):
            pass
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


def main(place: str, size: str, rank: str) -> None:
    """Train as `rank` of `size`, meeting the others in the folder `place`."""
    leave_with_rank_0()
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
