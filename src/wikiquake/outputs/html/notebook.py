"""Events as a notebook shows them, and their figures as SVG files.

A notebook's page is not ours, so nothing here has a script or a stylesheet, and figures are embedded as images.
"""

from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from wikiquake._support.files import atomic_write, check_writable
from wikiquake.errors import InputError
from wikiquake.model.detection import Detection
from wikiquake.model.events import Event
from wikiquake.model.story_details import StoryDetails
from wikiquake.outputs.html.charts import chart_of
from wikiquake.outputs.html.templating import fill
from wikiquake.outputs.wording import overview

_LISTED_EVENTS = 20


@dataclass(frozen=True)
class Figure:
    """A drawing that shows itself in a notebook."""

    svg: str = field(repr=False)

    def save(self, path: Path | str) -> None:
        path = Path(path)
        if path.suffix.lower() != ".svg":
            raise InputError(f"{path}: figures are SVG. End the name with .svg.")
        check_writable(path)
        with atomic_write(path) as file:
            file.write(self.svg.encode())

    def _repr_svg_(self) -> str:
        return self.svg


def chart(detection: Detection, event: Event) -> Figure:
    story = detection.stories([event])[0] if detection.stories else StoryDetails(event=event)
    if not chart_of(story):
        raise InputError("a chart needs the event's edits. Use the Detection that `detect` gave, or a watch's store.")
    return _figure("chart", story, detection)


def graph(detection: Detection, event: Event) -> Figure:
    return _figure("graph", StoryDetails(event=event), detection)


def detection_html(detection: Detection) -> str:
    return _html(detection, detection[:_LISTED_EVENTS], overview(detection))


def event_html(event: Event) -> str:
    detection = Detection.holding(event)
    return _html(detection, Detection([event], detection.manifest, detection.stories), [])


def _html(detection: Detection, shown: Detection, summary: list[str]) -> str:
    """The first event in full, under a table of all that are `shown` if there is a `summary`."""
    stories = [StoryDetails(event=event) for event in shown]
    # The input may have gone since, and the events are worth showing without it.
    with suppress(InputError, OSError):
        stories = shown.stories(shown) if shown.stories and shown else stories

    def image(name: str, story: StoryDetails) -> str:
        return f"data:image/svg+xml;base64,{b64encode(_figure(name, story, detection).svg.encode()).decode()}"

    simulated = detection.manifest.simulated
    return str(
        fill("notebook.html", stories=stories, total=len(detection), overview=summary, simulated=simulated, image=image)
    )


def _figure(name: str, story: StoryDetails, detection: Detection) -> Figure:
    return Figure(
        str(fill(f"figures/{name}.svg", story=story, event=story.event, simulated=detection.manifest.simulated))
    )
