"""Grades a language model from the Hugging Face hub or a folder.

python examples/language_model_grade.py HuggingFaceTB/SmolLM2-135M-Instruct --limit 30
"""

import re

import typer
from transformers import AutoModelForCausalLM, AutoTokenizer

import mancala_env as me
from mancala_env.integrations import text


def main(
    model: str,
    game: str = "french_wari",
    limit: int = 100,
    max_new_tokens: int = 256,
    log: str | None = None,
):
    tokenizer = AutoTokenizer.from_pretrained(model, padding_side="left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    network = AutoModelForCausalLM.from_pretrained(model, device_map="auto")
    if network.device.type == "cpu":
        network.float()  # Most processors are very slow at half precision.

    def ask(prompts):
        chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
        inputs = tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_dict=True, return_tensors="pt"
        ).to(network.device)
        outputs = network.generate(**inputs, max_new_tokens=max_new_tokens, do_sample=False)
        replies = outputs[:, inputs["input_ids"].shape[1] :]
        # Special tokens stay, since some models mark their thinking with them.
        texts, ends = tokenizer.batch_decode(replies), (tokenizer.eos_token, tokenizer.pad_token)
        return [re.split("|".join(map(re.escape, ends)), each)[0] for each in texts]

    # The name holds all that changes a reply, since a log serves one name.
    agent = text.as_agent(ask, game, name=f"{model}, {max_new_tokens} tokens", log=log)
    print(me.grade(agent, game, limit=limit))


if __name__ == "__main__":
    typer.run(main)
