"""Load a Hugging Face model, and answer a batch of requests with it."""

import io
import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import huggingface_hub
import llguidance
import llguidance.hf
import PIL.Image
import PIL.ImageOps
import torch
import transformers

from verifenv.core import ModelError
from verifenv.gateway.errors import BadRequestError
from verifenv.gateway.records import Completion, Request, Status
from verifenv.gateway.sampling import Generation, Sampler
from verifenv.gateway.tiles import TileReader

_DEFAULT_OUTPUT_TOKENS = 1024


class _WeightsFirstLinear(torch.nn.Linear):
    """A linear layer that multiplies in the other order, which is faster on a CPU for a few rows."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        rows = input.reshape(-1, self.in_features)
        if not 1 < len(rows) <= 256:
            return super().forward(input)
        product = (self.weight @ rows.T).T.contiguous().view(*input.shape[:-1], -1)
        return product if self.bias is None else product.add_(self.bias)


class Pretrained:
    """A text or vision model, with its tokenizer.

    Args:
        name: The model's name on the Hugging Face Hub, or its folder.
    """

    def __init__(self, name: str) -> None:
        folder = Path(name).expanduser()
        try:
            self._load(str(folder) if folder.is_dir() else name)
        except (OSError, ValueError, ImportError) as error:
            raise ModelError(
                f"It cannot be loaded ({' '.join(str(error).split()):.300}). Name a model on the "
                "Hugging Face Hub, such as local:HuggingFaceTB/SmolLM2-135M-Instruct, or its folder."
            ) from None
        self._version = folder.resolve().name if folder.is_dir() else _name_with_commit(name)
        text_config = self._model.config.get_text_config()
        self._context_tokens = getattr(text_config, "max_position_embeddings", None) or 2**31
        self._end_tokens = _end_tokens(self._model, self._tokenizer)
        self._control_tokens = _control_token_pattern(self._tokenizer)
        self._grammar_tokenizer: Any = None  # made for the first schema
        self._tile_reader = TileReader.for_model(self._model, self._processor)

        self._tokenizer.padding_side = "left"
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
        # Sampling is by temperature alone, whatever penalties and cut-offs the model ships with.
        self._model.generation_config = transformers.GenerationConfig(
            pad_token_id=self._tokenizer.pad_token_id
        )

    def _load(self, source: str) -> None:
        device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
        config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
        self._takes_images = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
        if self._takes_images:
            processor_class = transformers.AutoProcessor
            model_class = transformers.AutoModelForImageTextToText
        else:
            processor_class = transformers.AutoTokenizer
            model_class = transformers.AutoModelForCausalLM
        self._processor = processor_class.from_pretrained(source, trust_remote_code=False)
        self._tokenizer = getattr(self._processor, "tokenizer", self._processor)
        dtype = torch.float32 if device.type == "cpu" else "auto"  # most CPUs are slow in half precision
        model = model_class.from_pretrained(source, config=config, dtype=dtype, trust_remote_code=False)
        self._model = model.to(device)
        if device.type == "cpu":
            for module in self._model.modules():
                if type(module) is torch.nn.Linear:
                    module.__class__ = _WeightsFirstLinear

    def generate(self, batch: list[Generation]) -> None:
        """Answer a batch. Each generation's `outcome` is set as soon as it is known."""
        # Only requests that are encoded in the same way can run together.
        groups: dict[tuple[bool, bool], list[Generation]] = {}
        for generation in batch:
            has_images = bool(_images(generation.request))
            groups.setdefault((has_images, self._fits_one_tile(generation)), []).append(generation)
        for (has_images, _), group in sorted(groups.items()):
            prompts = self._prepare(group)
            if not prompts:
                continue
            if has_images:
                self._generate_with_images(prompts)
            else:
                self._generate_text(prompts)

    def _fits_one_tile(self, generation: Generation) -> bool:
        if self._tile_reader is None:
            return False
        try:
            return bool(self._tile_reader.processor_options(_open_images(generation.request)))
        except Exception:  # a damaged image fails its own request, in `_prepare`
            return False

    def _prepare(self, batch: list[Generation]) -> dict[Generation, str]:
        """Return the prompt of each request that can be answered. The others fail alone."""
        prompts = {}
        for generation in batch:
            request = generation.request
            try:
                prompt = self._prompt(request)
                generation.prompt_tokens = self._encode([prompt], [generation])["input_ids"].shape[1]
                generation.grammar = None if request.schema is None else self._grammar(request.schema)
            except Exception as error:
                failure = error if isinstance(error, ModelError) else BadRequestError(str(error))
                generation.outcome.set_exception(failure)
                continue
            tokens_left = self._context_tokens - generation.prompt_tokens
            generation.max_tokens = min(request.max_output_tokens or _DEFAULT_OUTPUT_TOKENS, tokens_left)
            if generation.max_tokens < 1:
                detail = (
                    f"The prompt has {generation.prompt_tokens:,} tokens; "
                    f"the model holds {self._context_tokens:,}."
                )
                generation.outcome.set_result(Completion(status=Status.TOO_LONG, detail=detail))
            elif not generation.is_over:
                prompts[generation] = prompt
        return prompts

    def _prompt(self, request: Request) -> str:
        """Write a request as the text that the model continues."""
        if _images(request) and not self._takes_images:
            raise ModelError("It takes no images. Try local:HuggingFaceTB/SmolVLM-256M-Instruct.")
        turns = [(message.role, message.content, len(message.images)) for message in request.messages]
        if request.schema is not None:
            role, text, image_count = turns[-1]
            text += f"\n\nReply in JSON, by this schema: {json.dumps(request.schema)}"
            turns[-1] = (role, text, image_count)
        if request.system:
            turns.insert(0, ("system", request.system, 0))
        if not self._processor.chat_template:  # a base model
            return "\n\n".join(self._escape(text) for _, text, _ in turns)
        chat = [{"role": role, "content": self._content(text, count)} for role, text, count in turns]
        return str(self._processor.apply_chat_template(chat, add_generation_prompt=True, tokenize=False))

    def _content(self, text: str, image_count: int) -> object:
        text = self._escape(text)
        if not self._takes_images:
            return text
        images = [{"type": "image"}] * image_count
        return [*images, {"type": "text", "text": text}]

    def _escape(self, text: str) -> str:
        """Put a zero-width space into each control token, so that a task or an answer cannot forge a turn."""
        return self._control_tokens.sub(lambda match: f"{match[0][0]}\u200b{match[0][1:]}", text)

    def _encode(self, prompts: list[str], batch: list[Generation]) -> Any:
        """Return the model's inputs for these prompts, with the images of these generations."""
        options: dict[str, Any] = {"padding": True, "add_special_tokens": not self._processor.chat_template}
        images_by_row = [_open_images(generation.request) for generation in batch]
        if any(images_by_row):
            options["images"] = images_by_row
            if self._tile_reader:
                all_images = [image for images in images_by_row for image in images]
                options |= self._tile_reader.processor_options(all_images)
        return self._processor(text=prompts, return_tensors="pt", **options)

    def _grammar(self, schema: dict[str, Any]) -> Any:
        if self._grammar_tokenizer is None:
            self._grammar_tokenizer = llguidance.hf.from_tokenizer(self._tokenizer)
        # With free white space, a small model can pad for ever.
        layout = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        grammar = llguidance.LLMatcher.grammar_from_json_schema(schema, overrides=layout)
        matcher = llguidance.LLMatcher(self._grammar_tokenizer, grammar, log_level=0)
        if matcher.is_error():
            raise BadRequestError(f"The schema cannot be enforced: {matcher.get_error()}")
        return matcher

    def _generate_with_images(self, prompts: dict[Generation, str]) -> None:
        """Run the whole batch to its end. Some models keep each row's image positions, so none may leave."""
        batch = list(prompts)
        inputs = self._encode(list(prompts.values()), batch).to(self._model.device, self._model.dtype)
        if self._tile_reader:
            inputs = self._tile_reader.with_features(inputs)
        self._decode(batch, inputs, until=all)

    def _generate_text(self, prompts: dict[Generation, str]) -> None:
        """Read each distinct prompt once, and drop rows from the batch as they finish."""
        batch = list(prompts)
        distinct = list(dict.fromkeys(prompts.values()))
        inputs = self._encode(distinct, []).to(self._model.device)
        ids = inputs["input_ids"]
        mask = inputs["attention_mask"]
        cache = None
        if len(distinct) < len(batch) and min(generation.prompt_tokens for generation in batch) > 1:
            cache = self._model.generate(
                input_ids=ids[:, :-1],
                attention_mask=mask[:, :-1],
                max_new_tokens=1,
                return_dict_in_generate=True,
            ).cache

        # At first this repeats each prompt's row for its samples. Later it selects the unfinished rows.
        rows = [distinct.index(prompt) for prompt in prompts.values()]
        while batch:
            index = torch.tensor(rows, device=ids.device)
            ids = ids[index]
            mask = mask[index]
            if cache is not None:
                cache.reorder_cache(index)
            output = self._decode(
                batch, {"input_ids": ids, "attention_mask": mask, "cache": cache}, until=any
            )
            ids = output.sequences
            cache = output.cache
            mask = torch.nn.functional.pad(mask, (0, ids.shape[1] - mask.shape[1]), value=1)
            rows = [row for row, generation in enumerate(batch) if not generation.is_over]
            batch = [batch[row] for row in rows]

    def _decode(
        self, batch: list[Generation], inputs: Any, *, until: Callable[[Iterable[bool]], bool]
    ) -> Any:
        """Generate tokens until `any` or `all` of the batch is over."""

        def should_stop(input_ids: torch.Tensor, scores: object, **_: object) -> torch.Tensor:
            stop = until(generation.is_over for generation in batch)
            return torch.full((len(batch),), stop, device=input_ids.device)

        sampler = Sampler(batch, self._end_tokens, self._finish)
        return self._model.generate(
            **inputs,
            max_new_tokens=max(generation.max_tokens - len(generation.tokens) for generation in batch),
            logits_processor=transformers.LogitsProcessorList([sampler]),
            stopping_criteria=transformers.StoppingCriteriaList([should_stop]),
            return_dict_in_generate=True,
        )

    def _finish(self, generation: Generation) -> None:
        ended = generation.tokens[-1] in self._end_tokens
        text_tokens = generation.tokens[:-1] if ended else generation.tokens
        completion = Completion(
            self._tokenizer.decode(text_tokens, skip_special_tokens=True),
            status=Status.OK if ended else Status.CUT_OFF,
            detail="" if ended else "The reply reached its limit of tokens.",
            model_version=self._version,
            input_tokens=generation.prompt_tokens,
            output_tokens=len(generation.tokens),
        )
        generation.outcome.set_result(completion)


def _end_tokens(model: Any, tokenizer: Any) -> set[int]:
    tokens = model.generation_config.eos_token_id
    if not isinstance(tokens, list):
        tokens = [tokens]
    return {token for token in (*tokens, tokenizer.eos_token_id) if token is not None}


def _control_token_pattern(tokenizer: Any) -> re.Pattern[str]:
    spellings = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
    matches_nothing = "(?!)"
    return re.compile("|".join(map(re.escape, spellings)) or matches_nothing)


def _name_with_commit(name: str) -> str:
    config = huggingface_hub.try_to_load_from_cache(name, "config.json")  # in a folder named by its commit
    return f"{name}@{Path(config).parent.name}" if isinstance(config, str) else name


def _images(request: Request) -> list[bytes]:
    return [image.data for message in request.messages for image in message.images]


def _open_images(request: Request) -> list[PIL.Image.Image]:
    images = [PIL.Image.open(io.BytesIO(data)) for data in _images(request)]
    return [PIL.ImageOps.exif_transpose(image).convert("RGB") for image in images]
