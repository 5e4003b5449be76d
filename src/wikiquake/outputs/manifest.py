"""The manifest as JSON."""

import json

import msgspec

from wikiquake.model.detection import Manifest


def manifest_json(manifest: Manifest) -> str:
    # The standard encoder, because it can spell a file name that is not valid Unicode.
    return json.dumps(msgspec.to_builtins(manifest, str_keys=True, enc_hook=str), indent=2) + "\n"
