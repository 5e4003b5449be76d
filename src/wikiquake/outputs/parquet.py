"""Events as Parquet, nested as in `Detection.to_frame`, with the manifest in the file's metadata."""

import io

from wikiquake.model.detection import Detection
from wikiquake.outputs.manifest import manifest_json


def render(detection: Detection) -> bytes:
    metadata = {
        "wikiquake.format_version": str(detection.manifest.format_version),
        "wikiquake.manifest": manifest_json(detection.manifest),
    }
    file = io.BytesIO()
    detection.to_frame().write_parquet(file, metadata=metadata)
    return file.getvalue()
