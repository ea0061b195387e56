"""Inference with CodeFormulaV2. This is the only module that imports torch and transformers."""

import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from tokenizers import Tokenizer
from transformers import Idefics3ForConditionalGeneration
from transformers.utils.logging import disable_progress_bar

from ungarble.errors import InputError

_MODEL_FILES = ("config.json", "tokenizer.json", "model.safetensors")
_PIXELS_PER_TOKEN = 64  # along each side of a tile
_SEPARATOR = "<fake_token_around_image>"
_STOP_TOKENS = ("</formula>", "<end_of_utterance>")


@cache
def load_model(repository: str) -> tuple[Any, Tokenizer]:
    """Return the model in ``repository`` and its tokenizer, downloading them on first use."""
    try:
        paths = [Path(hf_hub_download(repository, name)) for name in _MODEL_FILES]
    except OSError as error:
        raise InputError(f"cannot download the model {repository}: {error}") from None
    disable_progress_bar()
    # The model's configuration has deprecated keys, and wrongly declares tied embeddings.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        model = Idefics3ForConditionalGeneration.from_pretrained(
            paths[0].parent, dtype=torch.float32, tie_word_embeddings=False
        )
    return model.eval(), Tokenizer.from_file(str(paths[1]))


def split_tiles(
    image: Image.Image, column_count: int, row_count: int, side: int
) -> list[Image.Image]:
    """Return the tiles of ``image`` by rows, then the whole of it. A 1 by 1 grid has no tiles."""
    overview = image.resize((side, side), Image.Resampling.LANCZOS)
    if column_count * row_count == 1:
        return [overview]
    enlarged = image.resize((side * column_count, side * row_count), Image.Resampling.LANCZOS)
    corners = [(x * side, y * side) for y in range(row_count) for x in range(column_count)]
    return [*(enlarged.crop((x, y, x + side, y + side)) for x, y in corners), overview]


def build_prompt(column_count: int, row_count: int, side: int) -> str:
    """Return the prompt for the tiles that ``split_tiles`` gives."""
    tile = "<image>" * (side // _PIXELS_PER_TOKEN) ** 2
    rows = (
        "".join(f"{_SEPARATOR}<row_{y + 1}_col_{x + 1}>{tile}" for x in range(column_count))
        for y in range(row_count)
    )
    grid = "\n".join(rows) + "\n\n" if column_count * row_count > 1 else ""
    overview = f"{_SEPARATOR}<global-img>{tile}{_SEPARATOR}"
    return f"<|start_of_role|>user:{grid}{overview}<formula><end_of_utterance>\nassistant:"


@torch.inference_mode()  # type: ignore[untyped-decorator]
def decode_images(
    repository: str,
    images: Sequence[Image.Image],
    tiling: tuple[int, int, int],
    max_tokens: Sequence[int],
) -> list[list[tuple[str, float]] | None]:
    """Decode ``images`` greedily as one batch, with ``tiling``: columns, rows and pixels of a side.

    Return each image's tokens with their probabilities, or None if it exceeds its ``max_tokens``.
    """
    model, tokenizer = load_model(repository)
    pixels = np.array([[t.convert("RGB") for t in split_tiles(image, *tiling)] for image in images])
    prompt = tokenizer.encode(build_prompt(*tiling), add_special_tokens=False).ids
    stop_ids = {tokenizer.token_to_id(token) for token in _STOP_TOKENS}
    output = model(
        input_ids=torch.tensor([prompt] * len(images)),
        pixel_values=torch.from_numpy(pixels).permute(0, 1, 4, 2, 3) / 127.5 - 1,
        use_cache=True,
        logits_to_keep=1,
    )
    tokens: list[list[tuple[str, float]]] = [[] for _ in images]
    active = list(range(len(images)))
    while True:
        probabilities, ids = output.logits[:, -1].softmax(-1).max(-1)
        rows = [
            row
            for row, index in enumerate(active)
            if int(ids[row]) not in stop_ids and len(tokens[index]) < max_tokens[index]
        ]
        for row in rows:
            text = tokenizer.decode([int(ids[row])], skip_special_tokens=False)
            tokens[active[row]].append((text, float(probabilities[row])))
        if rows and len(rows) < len(active):
            output.cache.batch_select_indices(torch.tensor(rows))
        if not (active := [active[row] for row in rows]):
            break
        output = model(input_ids=ids[rows, None], cache=output.cache, use_cache=True)
    return [t if len(t) < limit else None for t, limit in zip(tokens, max_tokens, strict=True)]
