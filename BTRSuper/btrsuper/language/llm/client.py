"""One request to a language model, sent to the server that the user named and nowhere else."""

import asyncio
import ipaddress
import os
import re
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, ValidationError

from btrsuper.errors import Code, InputError

KEY_VARIABLE = "BTRSUPER_LLM_KEY"
TIME_LIMIT_S = 120.0
_REASONING_END = re.compile(r"</(?:think|thinking|reasoning)>|<\|channel\|>final<\|message\|>", re.IGNORECASE)
_REASONING_START = re.compile(r"<(?:think|thinking|reasoning)>|<\|channel\|>", re.IGNORECASE)

Message = dict[str, str]
Shape = TypeVar("Shape", bound=BaseModel)


class RemoteServerError(InputError):
    """The server is elsewhere, and the user has not chosen to allow that."""


class ServerError(Exception):
    """The message completes "the LLM server ...". It never quotes the server, which could echo a key."""


class ReplyError(ServerError):
    """The server works, but this reply is of no use."""


class _Choice(BaseModel):
    message: dict[str, Any]
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


@dataclass(frozen=True)
class Server:
    """An OpenAI-compatible server. Its key, if it needs one, is read from BTRSUPER_LLM_KEY and kept nowhere."""

    url: str
    model: str
    allow_remote: bool = False
    time_limit_s: float = TIME_LIMIT_S

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or re.search(r"[\s\\]", self.url) or not self.url.isprintable():
            raise InputError("The LLM server's address is not a URL; give one such as http://localhost:11434/v1.")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise InputError(f"The LLM server's address holds a password or a query; put any key in {KEY_VARIABLE}.")
        if not self.model.strip():
            raise InputError(f"No model is named for {self.url}", "give its name with --llm-model", Code.NO_LLM_MODEL)
        if not 0 < self.time_limit_s < float("inf"):
            raise InputError(f"{self.time_limit_s} is not a time limit; give the LLM a number of seconds above 0.")
        if not self.allow_remote and not self.is_local:
            raise RemoteServerError(
                f"{self.model} at {self.url} does not run on this computer; to send findings there, "
                "add --llm-allow-remote (in Python, allow_remote=True)."
            )

    @property
    def is_local(self) -> bool:
        """By the address as written, with no look-up. A local Ollama passes its "cloud" models on."""
        host = urlsplit(self.url).hostname or ""
        if re.search(r"[-:]cloud$", self.model.strip(), re.IGNORECASE):
            return False
        try:
            return host == "localhost" or ipaddress.ip_address(host).is_loopback
        except ValueError:
            return False

    def chat(self, messages: list[Message], time_limit_s: float | None = None, **options: Any) -> str:
        """The model's whole answer, without its reasoning."""
        limit = self.time_limit_s if time_limit_s is None else time_limit_s
        with ThreadPool(1) as pool:  # a notebook's own thread already has an event loop
            choice = pool.apply(asyncio.run, (self._choice(messages, limit, options),))
        if choice.finish_reason == "length":
            raise ReplyError("cut its reply off")
        content = choice.message.get("content")
        answer = _REASONING_END.split(content)[-1].strip() if isinstance(content, str) else ""
        if not answer or _REASONING_START.search(answer):
            raise ReplyError("gave an empty reply")
        return answer

    def structured(self, messages: list[Message], shape: type[Shape]) -> Shape:
        schema = {"name": shape.__name__.strip("_"), "schema": shape.model_json_schema(), "strict": True}
        answer = self.chat(messages, response_format={"type": "json_schema", "json_schema": schema})
        try:
            return shape.model_validate_json(answer.removeprefix("```json").strip("`"))
        except ValidationError:
            raise ReplyError("did not answer in the JSON that was asked for") from None

    async def _choice(self, messages: list[Message], limit_s: float, options: dict[str, Any]) -> _Choice:
        import httpx

        key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds characters that no key has; set it again.")
        base = self.url if urlsplit(self.url).path.strip("/") else f"{self.url.rstrip('/')}/v1"
        headers = {"authorization": f"Bearer {key}"} if key else {}
        request = {"model": self.model, "messages": messages, **options}
        try:
            client = httpx.AsyncClient(base_url=base, headers=headers, trust_env=False, timeout=None)
            async with client, asyncio.timeout(limit_s):
                reply = await client.post("chat/completions", json=request | {"temperature": 0})
                if reply.status_code == 400 and "temperature" in reply.text:  # reasoning models take only their own
                    reply = await client.post("chat/completions", json=request)
        except TimeoutError:
            raise ServerError(f"did not answer within {self.time_limit_s:g} s") from None
        except (httpx.HTTPError, httpx.InvalidURL):
            raise ServerError("could not be reached") from None
        if not reply.is_success:
            causes = {401: f" (it wants a key in {KEY_VARIABLE})", 404: " (no such address or model)"}
            raise ServerError(f"answered HTTP {reply.status_code}{causes.get(reply.status_code, '')}")
        try:
            return _Completion.model_validate_json(reply.content).choices[0]
        except ValidationError:
            raise ServerError("is not OpenAI-compatible") from None
