"""HTTPS on the loopback address: bytes in, bytes out."""

from __future__ import annotations

import gzip
import json
import socket
import ssl
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from .protocol import HangUp, Request, Service

HOST = "127.0.0.1"


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, service: Service, tls: ssl.SSLContext) -> None:
        super().__init__((HOST, 0), _Handler)
        self.service, self._tls, self._stopped = service, tls, False
        self._connections: set[socket.socket] = set()

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer would also look the host's name up.
        self.server_port = self.server_address[1]

    def serve(self) -> None:
        while not self._stopped:
            self.handle_request()
        self.server_close()

    def stop(self) -> None:
        self._stopped = True
        with suppress(OSError):
            socket.create_connection((HOST, self.server_port)).close()  # Wakes `serve`.
        for connection in list(self._connections):
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(OSError), self._tls.wrap_socket(request, server_side=True) as connection:
            self._connections.add(connection)
            try:
                super().finish_request(connection, client_address)
            finally:
                self._connections.discard(connection)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 1 << 16

    def do_POST(self) -> None:
        data, url = self.rfile.read(int(self.headers.get("Content-Length", 0))), urlsplit(self.path)
        token = self.headers.get("Authorization", "").partition("Token=")[2].strip('"')
        try:
            body = json.loads(
                (gzip.decompress(data) if self.headers.get("Content-Encoding") == "gzip" and data else data) or "{}"
            )
            answer = self.server.service.answer(Request(url.path, dict(parse_qsl(url.query)), token, body))
        except HangUp:
            self.close_connection = True
        except (ValueError, KeyError, TypeError, AttributeError, gzip.BadGzipFile) as error:
            self._send(HTTPStatus.BAD_REQUEST, json.dumps({"success": False, "message": repr(error)}))
        else:
            self._send(
                HTTPStatus.NOT_FOUND if answer is None else HTTPStatus.OK,
                answer if isinstance(answer, str) else json.dumps(answer),
            )

    do_GET = do_POST

    def _send(self, status: HTTPStatus, text: str) -> None:
        data = text.encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        """Statements are in the histories already."""
