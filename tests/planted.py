"""Small edit tables with known answers."""

from datetime import UTC, datetime, timedelta

import polars as pl

from wikiquake.model.edits import SCHEMA

START = datetime(2031, 3, 4, tzinfo=UTC)


def at(minutes):
    return START + timedelta(minutes=minutes)


def edit(minutes, title, user, **columns):
    return {"timestamp": at(minutes), "wiki": "enwiki", "namespace": 0, "title": title, "user": user, **columns}


def table(rows):
    return pl.DataFrame(list(rows), schema=SCHEMA).sort("timestamp", maintain_order=True)
