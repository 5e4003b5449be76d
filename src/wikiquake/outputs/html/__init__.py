"""Events as one HTML file that opens offline, from the templates that the dashboard uses too."""

from base64 import b64encode
from hashlib import sha256

from markupsafe import Markup

from wikiquake.model.detection import Detection
from wikiquake.model.story_details import StoryDetails
from wikiquake.outputs.html.templating import asset, fill
from wikiquake.outputs.wording import overview

DETAILED_EVENTS, LISTED_EVENTS = 100, 5000


def render(detection: Detection) -> bytes:
    top = detection[:DETAILED_EVENTS]
    style, script = asset("style.css") + asset("story.css"), asset("story.js")
    return fill(
        "report.html",
        stories=detection.stories(top) if detection.stories and top else [StoryDetails(event=event) for event in top],
        others=detection[DETAILED_EVENTS:LISTED_EVENTS],
        total=len(detection),
        overview=overview(detection),
        manifest=detection.manifest,
        simulated=detection.manifest.simulated,
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; "
        "base-uri 'none'; form-action 'none'",
    ).encode()


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
