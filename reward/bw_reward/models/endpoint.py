"""Where a model is served, and how hard to try."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar


@dataclass(frozen=True)
class Endpoint:
    """A model at an OpenAI-style chat endpoint.

    Attributes:
        base_url: By default `$BW_JUDGE_BASE_URL`, then `$OPENAI_BASE_URL`, then OpenAI's own.
        api_key: By default `$BW_JUDGE_API_KEY`. `$OPENAI_API_KEY` goes only to the endpoint that it is for.
        options: Further fields of each request, such as `reasoning_effort` or `max_tokens`.
        timeout: The seconds that one request may take.
        retries: How often a request is repeated after a 429, a server error or a time-out.
        max_requests: The most requests in flight to this endpoint, over all of this process's judges.
    """

    role: ClassVar[str] = "JUDGE"
    flag: ClassVar[str] = "--judge-base-url"

    model: str
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    options: Mapping[str, Any] = field(default_factory=dict)
    timeout: float = 600.0
    retries: int = 8
    max_requests: int = 16

    def __post_init__(self) -> None:
        if not self.model.strip():
            raise ValueError("Name the model, as in openai:MODEL.")
        if self.max_requests < 1 or self.retries < 0 or not self.timeout > 0:
            raise ValueError("max_requests must be 1 or more, retries 0 or more, and timeout above 0.")
        if self.url and not self.url.startswith(("http://", "https://")):
            raise ValueError(
                f"The {self.role.lower()}'s base URL must start with http:// or https://, not {self.url!r}."
            )

    @property
    def url(self) -> str | None:
        """The address in use, or None for OpenAI's own."""
        named = (
            self.base_url or os.environ.get(f"BW_{self.role}_BASE_URL") or os.environ.get("OPENAI_BASE_URL")
        )
        return named.strip().rstrip("/") if named else None

    def key(self) -> str:
        """The key to send.

        Raises:
            ValueError: If there is neither a key nor an address.
        """
        usual = os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/") or "https://api.openai.com/v1"
        key = self.api_key or os.environ.get(f"BW_{self.role}_API_KEY")
        key = key or (os.environ.get("OPENAI_API_KEY") if self.url in (None, usual) else None)
        if not key and not self.url:
            raise ValueError(
                f"The model {self.model!r} has no endpoint. Set OPENAI_API_KEY, or name a server with base_url=, "
                f"{self.flag} or BW_{self.role}_BASE_URL."
            )
        return key or "none"

    def explain(self, error: Exception) -> str:
        """The start of a failed request's message, without the key, which servers may quote."""
        key = self.key()
        return (str(error).replace(key, "[key]") if len(key) > 8 else str(error))[:500]
