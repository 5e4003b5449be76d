"""Finding a wiki's dump on Wikimedia's server or a mirror, and downloading it."""

from wikiquake.fetching.downloads.run import download
from wikiquake.fetching.downloads.server import DownloadError

__all__ = ["DownloadError", "download"]
