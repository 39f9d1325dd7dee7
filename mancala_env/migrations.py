"""Every stored format, and the steps from each of its versions to the next.

A reader runs these once, so all other code knows only today's form. A step describes files that
exist, so it never changes. When a format's meaning does, add another.
"""

import json

from mancala_env.support.formats import Format, Stored


def _config_to_2(config: Stored) -> Stored:
    """Fill in the keys that came after a run recorded this, with the values that it ran under."""
    implied: Stored = {
        "network": {"input": "features", "lookahead": 0, "reach": 0, "stretch": 1.0},
        "self_play": {"dealt": 0.0},
        "learner": {"replay": True, "optimiser": "adamw"},
    }
    by_alphazero = config.get("algorithm") == "alphazero"
    implied["self_play"] |= (
        {"bootstrap": 0.0, "prior_weight": 1.0} if by_alphazero else {"breadth": 1.0}
    )
    tables = {name: values | config.get(name, {}) for name, values in implied.items()}
    return {"algorithm": "minimax"} | config | tables


def _checkpoint_to_2(metadata: Stored) -> Stored:
    """The first ones were all of minimax on the built-in network, which had no lookahead."""
    metadata = {"algorithm": '"minimax"', "input": '"features"', "module": "null"} | metadata
    metadata = {"breadth": "1.0", "prior_weight": "1.0"} | metadata
    if metadata["module"] == "null":
        shape = {"lookahead": 0, "reach": 0, "stretch": 1.0} | json.loads(metadata["network"])
        metadata["network"] = json.dumps(shape)
    return metadata


def _metrics_to_2(row: Stored) -> Stored:
    """`grade` was on the openings book, beside an `unseen_grade`. The trainer's had no search."""
    if "grade" not in row and "unseen_grade" not in row:
        return row
    about: Stored = {"grade_book": "unseen" if "unseen_grade" in row else "openings"}
    if "unseen_grade" in row:
        row = {
            f"openings_{key}" if key.startswith("grade") else key.removeprefix("unseen_"): value
            for key, value in row.items()
        }
    return row | about | ({"grade_simulations": 0} if "network_evals" in row else {})


def _result_to_2(result: Stored) -> Stored:
    """Asking for no track was a fault, counting almost nothing was none, and see the metrics."""
    budget, spent = result["budget"], result["spent"]
    faults = (result["off_track"] or "").split(", and ")
    faults = [fault for fault in faults if fault and not fault.endswith("is no track's")]
    seconds = max(spent["seconds"], spent["processor_seconds"])
    used, given = (
        (spent["steps"], budget["steps"])
        if budget.get("steps")
        else (seconds, 60 * budget["minutes"])
    )
    if 10 * used < given:
        faults.append("it counted under a tenth of its budget, and may have trained outside it")
    if spent.get("steps_leave_out_search"):
        curve, config = result["curve"] | {"simulations": 0}, result["config"] | {"format": 1}
        result = result | {"curve": curve, "config": config}
    track = None if faults else result["track"]
    return result | {"track": track, "off_track": ", and ".join(faults) or None}


CONFIG = Format("config", steps=[_config_to_2])
"""Only what a run recorded takes these steps. A config that a person wrote means what it says."""
CHECKPOINT = Format(
    "checkpoint",
    "mancala-env checkpoint",
    [_checkpoint_to_2],
    "If it holds the weights of your own program, or of an example, "
    "load them in a function of observation and mask, and name that as py:module.function.",
)
METRICS = Format("line of metrics", steps=[_metrics_to_2])
RESULT = Format("result", "mancala-env result", [_result_to_2])
TRIAL = Format("trial")
RECORD = Format("game record", "mancala-env game record")
REPLIES = Format("log of replies", "mancala-env replies")
DATASET = Format("dataset")
COMPARISON = Format("comparison", "mancala-env comparison")
