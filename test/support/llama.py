"""A real llama.cpp server on loopback, with SmolLM2-135M-Instruct from Hugging Face."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import gguf
import httpx
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from support.cli import ROOT

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROGRAM = shutil.which("llama-server", path=f"{ROOT}/.venv/llama/bin:{os.environ['PATH']}")


def _document(name):
    return json.loads(Path(hf_hub_download(NAME, name)).read_text())


def _write_gguf(path):
    config, tokenizer = _document("config.json"), _document("tokenizer.json")
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    out = gguf.GGUFWriter(path, "llama")
    out.add_context_length(2048)
    out.add_embedding_length(config["hidden_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(heads["q_proj"])
    out.add_head_count_kv(heads["k_proj"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])
    tokens = sorted(vocabulary := tokenizer["model"]["vocab"], key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([gguf.TokenType["CONTROL" if t in special else "NORMAL"] for t in tokens])
    out.add_token_merges(tokenizer["model"]["merges"])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)
    out.add_chat_template(_document("tokenizer_config.json")["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(hf_hub_download(NAME, "model.safetensors")).items():
        array, kind = tensor.float().numpy(), None
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbours, not halves
            array = array.reshape(count, 2, -1, array.shape[1]).swapaxes(1, 2).reshape(array.shape)
        if array.ndim == 2:
            array = gguf.quantize(array, kind := gguf.GGMLQuantizationType.Q8_0)
        out.add_tensor(names.get_name(name, (".weight",)), array, raw_dtype=kind)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


@contextmanager
def llama_server(folder):
    _write_gguf(folder / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [PROGRAM, "-m", folder / "model.gguf", "--host", "127.0.0.1", "--port", str(port)]
    with (folder / "log").open("w") as log:
        server = subprocess.Popen([*command, "-t", "1", "-np", "1"], stdout=log, stderr=log)
    try:
        while True:
            assert server.poll() is None, (folder / "log").read_text()
            with suppress(httpx.TransportError):
                if httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success:
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()
