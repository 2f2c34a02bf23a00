"""A proxy on the loopback interface that answers in the name of the hosts that it is asked to reach."""

import ssl

import trustme

from support.provider import Provider, _Handler


def certified(names, folder):
    """A server's TLS for these hosts, and the file of the new authority that vouches for it."""
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(*names).configure_cert(tls)
    authority.cert_pem.write_to_path(folder / "hosts.pem")
    return tls, str(folder / "hosts.pem")


class Hosts(Provider):
    """`environ` sends a client here and has it trust this certificate, so no real host is ever called."""

    def __init__(self, answer, names, folder):
        super().__init__(answer)
        self.RequestHandlerClass = _Proxy
        self.tunnels = []  # where each led, and its login
        self.tls, authority = certified(names, folder)
        proxy = self.url.removesuffix("/v1")
        self.environ = {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "SSL_CERT_FILE": authority}


class _Proxy(_Handler):
    def do_CONNECT(self):
        self.server.tunnels.append((self.path, self.headers["proxy-authorization"]))
        self.send_response(200)
        self.end_headers()
        self.close_connection = True
        with self.server.tls.wrap_socket(self.connection, server_side=True) as tunnel:
            _Handler(tunnel, self.client_address, self.server)
