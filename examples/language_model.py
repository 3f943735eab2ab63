"""A Hugging Face chat model as a player. It needs `pip install transformers`.

checkers match examples/language_model.py random --pairs 4
checkers evaluate examples/language_model.py:model=NAME_OR_FOLDER,max_new_tokens=512,device=cuda
"""

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from checkers_agents import TextAgent


def make_agent(
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct",
    max_new_tokens: int = 32,
    retries: int = 2,
    batch_size: int = 16,
    device: str = "cpu",
) -> TextAgent:
    tokenizer = AutoTokenizer.from_pretrained(model, padding_side="left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    network = AutoModelForCausalLM.from_pretrained(model).to(device)

    def generate(prompts: list[str]) -> list[str]:
        chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
        inputs = tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_dict=True, return_tensors="pt"
        ).to(device)
        with torch.inference_mode():
            tokens = network.generate(**inputs, max_new_tokens=max_new_tokens, do_sample=False)
        replies = tokens[:, inputs["input_ids"].shape[1] :]
        return tokenizer.batch_decode(replies, skip_special_tokens=True)

    def complete(prompts: list[str]) -> list[str]:
        starts = range(0, len(prompts), batch_size)
        return [reply for at in starts for reply in generate(prompts[at : at + batch_size])]

    return TextAgent(complete, retries)
