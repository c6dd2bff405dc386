"""Load a Hugging Face model, and answer a batch of requests with it."""

import io
import json
import re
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
from verifenv.gateway.sampling import Row, Sampler
from verifenv.gateway.tiles import Tiles

_OUTPUT_TOKENS = 1024  # unless a request says otherwise


class _WeightsFirstLinear(torch.nn.Linear):
    """The same product, turned round. For the few rows of a decoding step, that is faster on a CPU."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        rows = input.reshape(-1, self.in_features)
        if not 1 < len(rows) <= 256:
            return super().forward(input)
        product = (self.weight @ rows.T).T.contiguous().view(*input.shape[:-1], -1)
        return product if self.bias is None else product.add_(self.bias)


class Pretrained:
    def __init__(self, name: str) -> None:
        folder = Path(name).expanduser()
        source = str(folder) if folder.is_dir() else name
        device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
        try:
            self._load(source, device)
        except (OSError, ValueError, ImportError) as error:
            raise ModelError(
                f"It cannot be loaded ({' '.join(str(error).split()):.300}). Name a model on the "
                "Hugging Face Hub, such as local:HuggingFaceTB/SmolLM2-135M-Instruct, or its folder."
            ) from None
        config, tokenizer = self._model.config, self._tokenizer
        self._version = folder.resolve().name if folder.is_dir() else _revision(name)
        self._context = getattr(config.get_text_config(), "max_position_embeddings", None) or 2**31
        ends = self._model.generation_config.eos_token_id
        self._ends = {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None}
        tokenizer.padding_side, tokenizer.pad_token = "left", tokenizer.pad_token or tokenizer.eos_token
        # Sampling is by temperature alone, whatever penalties and cut-offs the model ships with.
        self._model.generation_config = transformers.GenerationConfig(pad_token_id=tokenizer.pad_token_id)
        special = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
        self._special = re.compile("|".join(map(re.escape, special)) or "(?!)")
        self._vocabulary: Any = None
        self._tiles = Tiles.of(self._model, self._processor)

    def _load(self, source: str, device: torch.device) -> None:
        safely = {"trust_remote_code": False}
        config = transformers.AutoConfig.from_pretrained(source, **safely)
        self._sees = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
        reader = transformers.AutoProcessor if self._sees else transformers.AutoTokenizer
        kind = transformers.AutoModelForImageTextToText if self._sees else transformers.AutoModelForCausalLM
        self._processor = reader.from_pretrained(source, **safely)
        self._tokenizer = getattr(self._processor, "tokenizer", self._processor)
        dtype = torch.float32 if device.type == "cpu" else "auto"  # most CPUs are slow in half precision
        self._model = kind.from_pretrained(source, config=config, dtype=dtype, **safely).to(device)
        for module in self._model.modules() if device.type == "cpu" else ():
            if type(module) is torch.nn.Linear:
                module.__class__ = _WeightsFirstLinear

    def generate(self, rows: list[Row]) -> None:
        """Settle each row's outcome as soon as it is known."""
        groups: dict[tuple[bool, bool], list[Row]] = {}
        for row in rows:
            groups.setdefault((bool(_images(row.request)), self._is_untiled(row)), []).append(row)
        for (with_images, _), group in sorted(groups.items()):
            if prompts := self._admit(group):
                (self._generate_with_images if with_images else self._generate_text)(prompts)

    def _is_untiled(self, row: Row) -> bool:
        try:
            return bool(self._tiles and self._tiles.options(list(map(_opened, _images(row.request)))))
        except Exception:  # a damaged image fails its own row, on admission
            return False

    def _admit(self, rows: list[Row]) -> dict[Row, str]:
        """The prompts that can be answered. One that cannot must not fail its batch."""
        prompts = {}
        for row in rows:
            try:
                prompt = self._prompt(row.request)
                row.prompt_tokens = self._encode([prompt], [row])["input_ids"].shape[1]
                row.grammar = None if row.request.schema is None else self._grammar(row.request.schema)
            except Exception as error:
                row.outcome.set_exception(
                    error if isinstance(error, ModelError) else BadRequestError(str(error))
                )
                continue
            row.room = min(row.request.max_output_tokens or _OUTPUT_TOKENS, self._context - row.prompt_tokens)
            if row.room < 1:
                detail = f"The prompt has {row.prompt_tokens:,} tokens; the model holds {self._context:,}."
                row.outcome.set_result(Completion(status=Status.TOO_LONG, detail=detail))
            elif not row.over:
                prompts[row] = prompt
        return prompts

    def _prompt(self, request: Request) -> str:
        if _images(request) and not self._sees:
            raise ModelError("It takes no images. Try local:HuggingFaceTB/SmolVLM-256M-Instruct.")
        turns = [(message.role, message.content, len(message.images)) for message in request.messages]
        if request.schema is not None:
            role, content, images = turns.pop()
            turns.append(
                (role, f"{content}\n\nReply in JSON, by this schema: {json.dumps(request.schema)}", images)
            )
        if request.system:
            turns.insert(0, ("system", request.system, 0))
        if not self._processor.chat_template:  # a base model continues the text
            return "\n\n".join(self._inert(content) for _, content, _ in turns)
        chat = [{"role": role, "content": self._content(content, images)} for role, content, images in turns]
        return str(self._processor.apply_chat_template(chat, add_generation_prompt=True, tokenize=False))

    def _content(self, text: str, images: int) -> object:
        text = self._inert(text)
        return [*[{"type": "image"}] * images, {"type": "text", "text": text}] if self._sees else text

    def _inert(self, text: str) -> str:
        """Break up what spells a control token, or a task or an answer could forge a turn."""
        return self._special.sub(lambda match: f"{match[0][0]}\u200b{match[0][1:]}", text)

    def _encode(self, prompts: list[str], rows: list[Row]) -> Any:
        images = [[_opened(data) for data in _images(row.request)] for row in rows]
        options = {"padding": True, "add_special_tokens": not self._processor.chat_template}
        pictures: dict[str, Any] = {"images": images} if any(images) else {}
        if pictures and self._tiles:
            pictures |= self._tiles.options([image for row in images for image in row])
        return self._processor(text=prompts, return_tensors="pt", **pictures, **options)

    def _grammar(self, schema: dict[str, Any]) -> Any:
        self._vocabulary = self._vocabulary or llguidance.hf.from_tokenizer(self._tokenizer)
        # With free white space, a small model can pad for ever.
        layout = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        grammar = llguidance.LLMatcher.grammar_from_json_schema(schema, overrides=layout)
        matcher = llguidance.LLMatcher(self._vocabulary, grammar, log_level=0)
        if matcher.is_error():
            raise BadRequestError(f"The schema cannot be enforced: {matcher.get_error()}")
        return matcher

    def _generate_with_images(self, prompts: dict[Row, str]) -> None:
        # In one piece: some models keep each row's image positions, so no row may leave.
        rows = list(prompts)
        inputs = self._encode(list(prompts.values()), rows).to(self._model.device, self._model.dtype)
        self._continue(rows, self._tiles.encoded(inputs) if self._tiles else inputs, until=all)

    def _generate_text(self, prompts: dict[Row, str]) -> None:
        """Read each distinct prompt once, and drop rows as they finish."""
        rows, distinct = list(prompts), list(dict.fromkeys(prompts.values()))
        inputs = self._encode(distinct, []).to(self._model.device)
        ids, mask, cache = inputs["input_ids"], inputs["attention_mask"], None
        if len(distinct) < len(rows) and min(row.prompt_tokens for row in rows) > 1:
            but_last = {"input_ids": ids[:, :-1], "attention_mask": mask[:, :-1]}
            read = self._model.generate(**but_last, max_new_tokens=1, return_dict_in_generate=True)
            cache = read.cache
        keep = [distinct.index(prompt) for prompt in prompts.values()]
        while rows:
            index = torch.tensor(keep, device=ids.device)
            ids, mask = ids[index], mask[index]
            if cache is not None:
                cache.reorder_cache(index)
            output = self._continue(
                rows, {"input_ids": ids, "attention_mask": mask, "cache": cache}, until=any
            )
            ids, cache = output.sequences, output.cache
            mask = torch.nn.functional.pad(mask, (0, ids.shape[1] - mask.shape[1]), value=1)
            keep = [place for place, row in enumerate(rows) if not row.over]
            rows = [rows[place] for place in keep]

    def _continue(self, rows: list[Row], inputs: Any, *, until: Any) -> Any:
        def stop(input_ids: torch.Tensor, scores: object, **_: object) -> torch.Tensor:
            return torch.full((len(rows),), until(row.over for row in rows), device=input_ids.device)

        return self._model.generate(
            **inputs,
            max_new_tokens=max(row.room - len(row.tokens) for row in rows),
            logits_processor=transformers.LogitsProcessorList([Sampler(rows, self._ends, self._finish)]),
            stopping_criteria=transformers.StoppingCriteriaList([stop]),
            return_dict_in_generate=True,
        )

    def _finish(self, row: Row) -> None:
        ended = row.tokens[-1] in self._ends
        completion = Completion(
            self._tokenizer.decode(row.tokens[:-1] if ended else row.tokens, skip_special_tokens=True),
            status=Status.OK if ended else Status.CUT_OFF,
            detail="" if ended else "The reply reached its limit of tokens.",
            model_version=self._version,
            input_tokens=row.prompt_tokens,
            output_tokens=len(row.tokens),
        )
        row.outcome.set_result(completion)


def _revision(name: str) -> str:
    config = huggingface_hub.try_to_load_from_cache(name, "config.json")  # in a folder named by its commit
    return f"{name}@{Path(config).parent.name}" if isinstance(config, str) else name


def _images(request: Request) -> list[bytes]:
    return [image.data for message in request.messages for image in message.images]


def _opened(data: bytes) -> PIL.Image.Image:
    return PIL.ImageOps.exif_transpose(PIL.Image.open(io.BytesIO(data))).convert("RGB")
