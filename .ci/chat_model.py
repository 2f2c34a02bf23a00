"""Writes SmolLM2-135M-Instruct, from its publisher's own weights, as the GGUF file that llama.cpp loads.

python .ci/chat_model.py OUTPUT_FILE
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download
from safetensors import deserialize

folder = Path(
    snapshot_download(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        allow_patterns=["config.json", "tokenizer*.json", "model.safetensors"],
    )
)
config = json.loads((folder / "config.json").read_bytes())
heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

model = gguf.GGUFWriter(sys.argv[1], "llama")
model.add_block_count(config["num_hidden_layers"])
model.add_context_length(config["max_position_embeddings"])
model.add_embedding_length(config["hidden_size"])
model.add_feed_forward_length(config["intermediate_size"])
model.add_head_count(heads["q_proj"])
model.add_head_count_kv(heads["k_proj"])
model.add_layer_norm_rms_eps(config["rms_norm_eps"])
model.add_rope_freq_base(config["rope_theta"])

tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
special = {token["content"] for token in tokenizer["added_tokens"]}
model.add_tokenizer_model("gpt2")
model.add_tokenizer_pre("smollm")
model.add_token_list(tokens)
model.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(model)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for name, tensor in deserialize((folder / "model.safetensors").read_bytes()):
    # A bfloat16 is the upper half of a float32.
    weights = (np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16).view(np.float32)
    if count := heads.get(name.split(".")[-2]):
        # The original rotates each head's two halves against each other, and llama.cpp its neighbours.
        weights = weights.reshape(count, 2, -1, config["hidden_size"]).swapaxes(1, 2)
    kind = gguf.GGMLQuantizationType.Q8_0 if tensor["shape"][1:] else gguf.GGMLQuantizationType.F32
    packed = gguf.quantize(weights.reshape(tensor["shape"]), kind)
    model.add_tensor(names.get_name(name, try_suffixes=[".weight"]), packed, raw_dtype=kind)

model.write_header_to_file()
model.write_kv_data_to_file()
model.write_tensors_to_file()
model.close()
