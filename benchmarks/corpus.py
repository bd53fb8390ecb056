"""Checks published libraries, and shows how the findings differ from the accepted ones."""

import difflib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from rewrite import api

PINS = (
    "tensor2tensor==1.15.7 tf-slim==1.1.0 stable-baselines==2.10.2 texar==0.2.4 tflearn==0.5.0 "
    "OpenNMT-tf==1.25.3 tensorpack==0.11 dm-sonnet==1.36 sockeye==1.18.106 gluoncv==0.10.5.post0"
).split()
KERAS_PINS = ("keras-unet-collection==0.1.13 keras-self-attention==0.51.0 vit-keras==0.2.0").split()
PINS += KERAS_PINS
CORPUS = Path(__file__).resolve().parent.parent / ".cache" / "corpus"
ACCEPTED = Path(__file__).with_name("corpus-findings.txt")


def library(name: str) -> Path:
    """Unpacked, and never installed."""
    folder, pin = CORPUS / name, next(pin for pin in PINS if pin.startswith(name + "=="))
    if not folder.is_dir():
        with tempfile.TemporaryDirectory() as download:
            command = [sys.executable, "-m", "pip", "-q", "download", "--no-deps", "-d", download]
            subprocess.run([*command, pin], check=True)
            (archive,) = Path(download).iterdir()
            shutil.unpack_archive(archive, folder, "zip" if archive.suffix == ".whl" else None)
    (folder / "reusefix.toml").touch()  # makes it a project of its own
    return folder


def main() -> None:
    lines = []
    for pin in PINS:
        report = api.check([library(pin.partition("==")[0])])
        for finding in report.findings:
            path = Path(finding.location.path).relative_to(CORPUS)
            lines.append(f"{path}:{finding.location.line}: {finding.rule.code} {finding.message}")
        lines += [f"{Path(s.path).relative_to(CORPUS)}: {s.reason}" for s in report.skipped]
    accepted = [line for line in ACCEPTED.read_text().splitlines() if not line.startswith("#")]
    changes = list(difflib.unified_diff(accepted, lines, "accepted", "now", lineterm="", n=0))
    print("\n".join(changes) or f"no change: {len(lines)} findings")
    sys.exit(bool(changes))


if __name__ == "__main__":
    main()
