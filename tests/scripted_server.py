"""An OpenAI-style chat endpoint on loopback whose answers a test scripts."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ScriptedServer:
    """Answers each request body with `script(body)`.

    The script returns the reply's text, a dict with the fields of its message (and perhaps `finish_reason`),
    or an HTTP status to fail with. `requests` keeps the bodies, each with its `headers` added.
    """

    def __init__(self, script):
        self.requests = requests = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send(200, {"object": "list", "data": [{"id": "scripted", "object": "model"}]})

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                requests.append(body | {"headers": dict(self.headers)})
                answer = script(body)
                if isinstance(answer, int):
                    self.send(answer, {"error": {"message": f"scripted {answer}"}})
                    return
                message = {"role": "assistant", "content": None}
                message |= {"content": answer} if isinstance(answer, str) else answer
                finish = message.pop("finish_reason", "tool_calls" if message.get("tool_calls") else "stop")
                reply = {"id": "1", "object": "chat.completion", "created": 0, "model": body["model"]}
                reply["choices"] = [{"index": 0, "message": message, "finish_reason": finish}]
                reply["usage"] = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
                self.send(200, reply)

            def send(self, status, payload):
                data = json.dumps(payload).encode()
                with contextlib.suppress(ConnectionError):  # The client has given up, or was killed.
                    self.send_response(status)
                    self.send_header("Content-Type", "application/json")
                    self.send_header("Content-Length", str(len(data)))
                    self.send_header("Retry-After-Ms", "1")
                    self.end_headers()
                    self.wfile.write(data)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def tool_call(name, arguments, id="call_1"):
    """A message that calls one tool."""
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"id": id, "type": "function", "function": function}]}
