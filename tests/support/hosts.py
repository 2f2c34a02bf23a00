"""A proxy on the loopback interface that answers in the name of the hosts that it is asked to reach."""

import ssl
import subprocess

from support.provider import Provider, _Handler


class Hosts(Provider):
    """`environ` sends a client here and has it trust this certificate, so no real host is ever called."""

    def __init__(self, answer, names, folder):
        super().__init__(answer)
        self.RequestHandlerClass = _Proxy
        certificate, key = folder / "hosts.pem", folder / "hosts.key"
        alternatives = ",".join(f"DNS:{name}" for name in names)
        command = [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
        ]
        command += ["-subj", "/CN=test", "-addext", f"subjectAltName={alternatives}"]
        subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate, key)
        proxy = self.url.removesuffix("/v1")
        self.environ = {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "SSL_CERT_FILE": str(certificate)}


class _Proxy(_Handler):
    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        self.close_connection = True
        with self.server.tls.wrap_socket(self.connection, server_side=True) as tunnel:
            _Handler(tunnel, self.client_address, self.server)
