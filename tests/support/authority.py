"""A real `openssl ts` authority, served on loopback."""

import contextlib
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

CONFIG = """
[tsa]
default_tsa = own
[own]
serial = serial
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
"""


class Authority:
    def __init__(self, folder):
        self.folder, self.roots = folder, folder / "root.pem"
        (folder / "config").write_text(CONFIG)
        new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        self.openssl(f"{new} -subj /CN=root -keyout root.key -out root.pem")
        self.openssl(
            f"{new} -subj /CN=tsa -keyout tsa.key -out tsa.pem -CA root.pem -CAkey root.key "
            "-addext extendedKeyUsage=critical,timeStamping -addext basicConstraints=CA:FALSE"
        )

    def openssl(self, arguments):
        command = ["openssl", *arguments.split()]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True).stdout

    def reply(self, query, options=""):
        (self.folder / "query").write_bytes(query)
        signer = "-signer tsa.pem -inkey tsa.key"
        return self.openssl(f"ts -reply -config config -queryfile query {signer} {options}")


@contextlib.contextmanager
def serving(reply):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            answer = reply(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(answer)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
            thread.join()
