"""TRL's GRPO on prompts from solved positions, with an exact reward.

export MANCALA_EXTRAS=trl
./run python examples/language_model_grpo.py HuggingFaceTB/SmolLM2-135M-Instruct --out runs/grpo
./run python examples/language_model_grade.py runs/grpo --limit 30

The reward comes from the solver, so the model is no entry for the leaderboard. The dataset holds no
opening that it will be graded on.
"""

import time

import numpy as np
import torch
import typer
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

import mancala_env as me
from mancala_env.integrations import text


def prompts_for(game, size, seed):
    """Rows for those of `size` solved positions in which the move decides the result."""
    data = me.make_dataset(game, size, seed)
    return Dataset.from_list(
        [
            {
                "prompt": [{"role": "user", "content": text.prompt(game, position)}],
                "position": position.to_text(),
            }
            for position, margins in zip(data.positions, data.margins, strict=True)
            if len(set(np.sign(margins[np.isfinite(margins)]))) > 1
        ]
    )


def main(
    model: str,
    game: str = "french_wari",
    out: str = "runs/grpo",
    steps: int = 100,
    positions: int = 1000,
    generations: int = 8,
    max_new_tokens: int = 256,
    learning_rate: float = 1e-5,
    seed: int = 0,
):
    rules, rewarding = me.load_game(game).single_round(), []

    def keeps_the_result(completions, position, **_):
        started = time.perf_counter()
        rewards = [
            text.reward(rules, me.Position.from_text(where, rules), reply[-1]["content"])
            for where, reply in zip(position, completions, strict=True)
        ]
        rewarding.append(time.perf_counter() - started)
        return rewards

    on_gpu = torch.cuda.is_available()
    config = GRPOConfig(
        output_dir=out,
        max_steps=steps,
        num_generations=generations,
        per_device_train_batch_size=generations,
        max_completion_length=max_new_tokens,
        learning_rate=learning_rate,
        use_cpu=not on_gpu,
        bf16=on_gpu and torch.cuda.is_bf16_supported(including_emulation=False),
        gradient_checkpointing=on_gpu,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
        seed=seed,
    )
    dataset = prompts_for(rules, positions, seed)
    trainer = GRPOTrainer(model, keeps_the_result, args=config, train_dataset=dataset)
    seconds = trainer.train().metrics["train_runtime"]
    trainer.save_model(out)
    print(f"Rewards took {sum(rewarding):.2f} s of {seconds:.0f} s. The model is in {out}.")


if __name__ == "__main__":
    typer.run(main)
