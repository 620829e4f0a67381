"""One question to the OpenAI-compatible server that the user named, and to nobody else."""

import asyncio
import base64
import json
from typing import Any

import httpx

from weed_perception.classes import Array
from weed_perception.formats.images import jpeg
from weed_perception.settings import Advice

_MAX_ANSWER_BYTES = 200_000


class NoAnswerError(Exception):
    """The server gave nothing usable. The message says why, and never quotes the server."""


def _picture(rgb: Array) -> dict[str, Any]:
    url = "data:image/jpeg;base64," + base64.b64encode(jpeg(rgb)).decode()
    return {"type": "image_url", "image_url": {"url": url}}


async def _post(url: str, requests: list[dict[str, Any]]) -> bytes:
    """The answer to the first request that the server takes."""
    # No proxy from the environment and no redirect: either would be a server that nobody named.
    async with httpx.AsyncClient(trust_env=False, follow_redirects=False, timeout=None) as client:
        for request in requests:
            async with client.stream("POST", url, json=request) as response:
                if not response.is_success:
                    continue
                body = b""
                async for chunk in response.aiter_bytes():
                    if len(body := body + chunk) > _MAX_ANSWER_BYTES:
                        raise NoAnswerError(f"its answer is over {_MAX_ANSWER_BYTES} bytes")
                return body
    raise NoAnswerError(f"it answered with HTTP status {response.status_code}")


def ask(
    settings: Advice, rules: str, question: str, pictures: list[Array], schema: dict[str, Any]
) -> Any:
    """The answer's JSON. No standard call says whether a model takes images, so they are tried."""
    url = f"{str(settings.server).rstrip('/').removesuffix('/v1')}/v1/chat/completions"
    illustrated = [{"type": "text", "text": question}, *map(_picture, pictures)]
    requests = [
        {
            "model": settings.model,
            "temperature": 0,
            "max_tokens": 600,
            "messages": [
                {"role": "system", "content": rules},
                {"role": "user", "content": content},
            ],
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "advice", "strict": True, "schema": schema},
            },
        }
        for content in ((illustrated, question) if pictures else (question,))
    ]
    loop = asyncio.new_event_loop()  # asyncio.run would wait for a name lookup that hangs
    try:
        body = loop.run_until_complete(asyncio.wait_for(_post(url, requests), settings.timeout))
        return json.loads(json.loads(body)["choices"][0]["message"]["content"])
    except asyncio.TimeoutError:
        raise NoAnswerError(f"it did not answer within {settings.timeout:g} s") from None
    except (httpx.ConnectError, httpx.InvalidURL) as error:
        raise NoAnswerError(f"it cannot be reached: {error}") from None
    except (httpx.HTTPError, ValueError, LookupError, TypeError, RecursionError):
        raise NoAnswerError("its answer is not a chat completion that holds JSON") from None
    finally:
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()
