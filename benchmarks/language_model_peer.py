"""The same model under `transformers` in float32, on one core, for `language_model.py`.

It runs in an environment of its own, since `transformers` needs an older `tokenizers`. For each
line of input, a text in JSON, it prints the log-loss in bits and the processor's seconds.
"""

import json
import math
import sys
import time

import torch
import transformers

torch.set_num_threads(1)
name, revision = sys.argv[1:]
tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
model = transformers.AutoModelForCausalLM.from_pretrained(
    name, revision=revision, dtype=torch.float32
)
with torch.inference_mode():
    model(torch.zeros((1, 64), dtype=torch.long))
    for line in sys.stdin:
        began = time.process_time()
        tokens = torch.tensor([model.config.bos_token_id, *tokenizer(json.loads(line)).input_ids])
        logits = model(tokens[None, :-1], use_cache=False).logits[0]
        nats = torch.nn.functional.cross_entropy(logits, tokens[1:], reduction="sum").item()
        print(nats / math.log(2), time.process_time() - began, flush=True)
