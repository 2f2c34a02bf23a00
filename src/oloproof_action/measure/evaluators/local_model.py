"""A sentence-embedding model in ONNX format, run on this machine."""

import hashlib
from pathlib import Path

from oloproof_action.base.values import Json
from oloproof_action.errors import CannotRun
from oloproof_action.providers.replies import Reply
from oloproof_action.suite.evaluators import SemanticMatchSpec
from oloproof_action.suite.suite import Suite


class LocalModel:
    def __init__(self, spec: SemanticMatchSpec, suite: Suite) -> None:
        try:  # an optional extra
            from huggingface_hub import hf_hub_download
            from onnxruntime import InferenceSession  # type: ignore[import-untyped]
            from tokenizers import Tokenizer, Truncation
        except ImportError:
            fix = "Install oloproof-action[embeddings], or use an embeddings endpoint."
            raise CannotRun(f"{spec.criterion} uses a local model, which needs an extra. {fix}") from None
        names = (spec.onnx_file, "tokenizer.json")
        files = [suite.read(name) for name in spec.data_files()]
        try:
            if not files:
                files = [Path(hf_hub_download(spec.model, name)).read_bytes() for name in names]
            weights, vocabulary = files
            self._session = InferenceSession(weights, providers=["CPUExecutionProvider"])
            tokenizer = Tokenizer.from_str(vocabulary.decode())
        except Exception as error:  # the three libraries share no narrower class
            fix = f"Name a Hugging Face repository, or a folder as ./PATH, with {' and '.join(names)}."
            raise CannotRun(f"The model {spec.model} cannot be loaded. {fix}", str(error)) from None
        tokenizer.padding = None
        tokenizer.truncation = tokenizer.truncation or Truncation(512)
        self._tokenizer = tokenizer.compile()
        self.fingerprint = hashlib.sha256(weights + vocabulary).hexdigest()

    def embed(self, texts: list[str]) -> Reply:
        """Return the texts' embeddings, in the shape of an embeddings endpoint's reply."""
        reply = Reply()
        reply.add_body({"data": [{"embedding": self._mean_of_tokens(text)} for text in texts]})
        return reply

    def _mean_of_tokens(self, text: str) -> Json:
        encoded = self._tokenizer.encode(text.encode(errors="replace").decode())
        inputs = {
            "input_ids": encoded.ids,
            "attention_mask": encoded.attention_mask,
            "token_type_ids": encoded.type_ids,
        }
        taken = [slot.name for slot in self._session.get_inputs()]
        batch = {name: [inputs[name]] for name in taken}
        states = self._session.run(None, batch)
        return states[0][0].mean(axis=0).tolist()
