"""Holds the overlays against a real kube-apiserver on loopback: `python -m tests.deploy.check_kubernetes`."""

import json
import secrets
import subprocess
import tempfile
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path

from chronostream_lab.bench.processes import Child, free_port
from tests.support.deployments import OVERLAYS, manifests, of_kind, output
from tests.support.needs import program

CUSTOM_KINDS = ("HTTPRoute",)
"""Their definitions come with a cluster's Gateway API, and not with Kubernetes."""


class ApiServer(Child):
    def __init__(self, folder, etcd_url):
        port, token, key = free_port(), secrets.token_hex(16), folder / "accounts.key"
        output(program("openssl"), "genrsa", "-out", key, "2048")
        (folder / "tokens.csv").write_text(f"{token},checker,checker,system:masters\n")
        flags = {
            "etcd-servers": etcd_url,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": port,
            "endpoint-reconciler-type": "none",
            "cert-dir": folder,
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            "service-account-issuer": "https://127.0.0.1",
            "token-auth-file": folder / "tokens.csv",
        }
        command = program("kube-apiserver"), *(f"--{flag}={value}" for flag, value in flags.items())
        super().__init__("kube-apiserver", command, port, folder)
        # An empty configuration, so that the user's own cluster is never the one asked.
        (folder / "kubeconfig").touch()
        self._kubectl = (
            *(program("kubectl"), f"--kubeconfig={folder}/kubeconfig", f"--cache-dir={folder}/cache"),
            *(f"--server=https://127.0.0.1:{port}", f"--certificate-authority={folder}/apiserver.crt"),
            *(f"--token={token}", "--warnings-as-errors"),
        )

    def kubectl(self, *arguments, given=None):
        command = *self._kubectl, *arguments
        return subprocess.run(command, input=given, capture_output=True, text=True, check=False, timeout=120)

    def is_ready(self):
        return self.kubectl("get", "--raw=/readyz").returncode == 0

    def refusal(self, objects, dry_run="server"):
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        done = self.kubectl(
            "apply", f"--dry-run={dry_run}", "--validate=strict", "--filename=-", given=listed
        )
        return done.stderr if done.returncode else None


@contextmanager
def api_server(folder):
    clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    command = (
        *(program("etcd"), f"--data-dir={folder}/etcd", f"--initial-cluster=default={peers}"),
        *(f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}"),
        *(f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"),
    )
    etcd = Child("etcd", command, 0, folder)
    etcd.start()
    try:
        with ApiServer(folder, clients) as server:
            yield server
    finally:
        etcd.kill()


def spoilt_copies():
    """A check that passes these is not checking."""
    misspelt, privileged = (deepcopy(of_kind("cpu", "Deployment")["mapper"]) for _ in range(2))
    misspelt["spec"]["template"]["spec"]["containers"][0]["readinesProbe"] = {}
    del privileged["spec"]["template"]["spec"]["securityContext"]["runAsNonRoot"]
    return {"readinesProbe": misspelt, "runAsNonRoot": privileged}


def main():
    with tempfile.TemporaryDirectory() as folder, api_server(Path(folder)) as server:
        refusal = server.refusal(list(of_kind("cpu", "Namespace").values()), dry_run="none")
        assert refusal is None, refusal
        for fault, spoilt in spoilt_copies().items():
            assert fault in (server.refusal([spoilt]) or ""), f"the server let a bad {fault} pass"
        for overlay in (*OVERLAYS, "ha"):
            built_in = [each for each in manifests(overlay) if each["kind"] not in CUSTOM_KINDS]
            refusal = server.refusal(built_in)
            assert refusal is None, refusal
            print(f"{overlay}: {len(built_in)} objects accepted. Not checked: {', '.join(CUSTOM_KINDS)}.")


if __name__ == "__main__":
    main()
