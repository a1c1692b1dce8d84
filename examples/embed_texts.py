"""Appends sentence embeddings to a table with a column `text`.

    pip install onnxruntime tokenizers huggingface_hub pandas pyarrow
    python examples/embed_texts.py texts.csv texts.parquet

The model is all-MiniLM-L6-v2 of Sentence Transformers (Apache 2.0), which is downloaded on first use.
"""

import sys

import numpy as np
import onnxruntime
import pandas as pd
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
BATCH_SIZE = 64


def embed_texts(texts: list[str]) -> NDArray[np.float32]:
    """The mean of each text's token vectors, scaled to length 1."""
    model = onnxruntime.InferenceSession(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(256)
    sums = []
    for first in range(0, len(texts), BATCH_SIZE):
        encodings = tokenizer.encode_batch(texts[first : first + BATCH_SIZE])
        ids = np.array([encoding.ids for encoding in encodings])
        mask = np.array([encoding.attention_mask for encoding in encodings])
        vectors = model.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        sums.append((vectors * mask[..., None]).sum(axis=1))
    embeddings = np.concatenate(sums).astype(np.float32)
    return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)


if __name__ == "__main__":
    source, target = sys.argv[1:]
    table = pd.read_csv(source, dtype=str, keep_default_na=False)
    table.assign(embedding=list(embed_texts(table["text"].tolist()))).to_parquet(target)
