"""Writes a Llama of random weights for the test against llama.cpp. It needs the `gguf` package."""

import sys

import gguf
import numpy as np

from pipelines.sweep.prompts import WORDS

WIDTH, N_LAYERS, N_HEADS = 512, 8, 8


def write(path):
    special = {"<unk>": gguf.TokenType.UNKNOWN, "<s>": gguf.TokenType.CONTROL, "</s>": gguf.TokenType.CONTROL}
    single_bytes = {f"<0x{byte:02X}>": gguf.TokenType.BYTE for byte in range(256)}
    # The tokenizer merges its way up to a word, so each of its beginnings must be a token too.
    pieces = sorted({f"▁{word}"[:end] for word in WORDS for end in range(1, len(word) + 2)})
    tokens = special | single_bytes | dict.fromkeys(pieces, gguf.TokenType.NORMAL)

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(4096)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(2 * WIDTH)
    writer.add_block_count(N_LAYERS)
    writer.add_head_count(N_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(tokens))
    writer.add_token_types(list(tokens.values()))
    writer.add_token_scores([0.0] * len(tokens))

    dice = np.random.default_rng(0)

    def weights(n_rows, n_columns=WIDTH):
        return dice.normal(0, 0.05, (n_rows, n_columns)).astype(np.float32)

    output, ones = weights(len(tokens)), np.ones(WIDTH, np.float32)
    # So that it speaks in words: stray bytes would not be UTF-8.
    output[: -len(pieces)] = 0
    tensors = {"token_embd": weights(len(tokens)), "output_norm": ones, "output": output}
    for layer in range(N_LAYERS):
        block = {f"attn_{part}": weights(WIDTH) for part in ("q", "k", "v", "output")}
        block |= {"ffn_gate": weights(2 * WIDTH), "ffn_up": weights(2 * WIDTH)}
        block |= {"ffn_down": weights(WIDTH, 2 * WIDTH), "attn_norm": ones, "ffn_norm": ones}
        tensors |= {f"blk.{layer}.{name}": tensor for name, tensor in block.items()}
    for name, tensor in tensors.items():
        writer.add_tensor(f"{name}.weight", tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    write(sys.argv[1])
