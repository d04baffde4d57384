"""A loopback server that answers chat completions from a script, and keeps what it was sent."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(content, finish_reason="stop"):
    return 200, {"choices": [{"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append({"path": self.path, "headers": dict(self.headers), "body": body})
        reply = self.server.replies.pop(0)
        if reply is None:  # a byte now and then, which no read time-out would end
            self.send_response(200)
            self.end_headers()
            with suppress(OSError):
                while not self.server.closing.wait(0.05):
                    self.wfile.write(b" ")
            return
        status, content, *location = completion(reply) if isinstance(reply, str) else reply
        payload = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(payload)))
        for target in location:
            self.send_header("location", target)
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(*replies):
    """A reply is the model's text, (status, body[, location]), or None for one that never ends."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.replies, server.requests, server.closing = list(replies), [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
